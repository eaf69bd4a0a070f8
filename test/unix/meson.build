# Tests of features that only POSIX or Linux has. They run on each back end.
foreach topic : ['fork', 'fork_children']
  program = executable(
    topic,
    topic + '.c',
    c_args: os_args,
    include_directories: support_headers,
    link_with: support,
    dependencies: [cmocka, os_deps, tested],
  )
  programs += [[program, ['conformance', 'ring']]]
endforeach

if host_machine.system() == 'linux'
  settings = with_fixture + not_optimized + {'c_args': os_args + portable_args}
  foreach topic : ['like_rm', 'sandbox', 'special_files']
    declared += [[topic, files(topic + '.c'), ['conformance'], settings]]
  endforeach
endif
