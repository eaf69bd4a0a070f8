# Tests that use the Windows API directly. Most wrap a call, so that it behaves as Microsoft documents.
windows_topics = [
  'busy_files',
  'children',
  'completions',
  'console',
  'fibers',
  'files',
  'messages',
  'other_ports',
  'pipes',
  'polls',
  'replacements',
  'socket_offers',
  'socket_options',
  'sockets',
  'timers',
  'without_wine',
]
windows_topics += openssl.found() ? ['trust'] : []

foreach topic : windows_topics
  program = executable(
    'windows_' + topic,
    topic + '.c',
    topic in ['polls', 'without_wine'] ? 'poll_counts.c' : [],
    c_args: os_args,
    include_directories: support_headers,
    link_with: support,
    dependencies: [cmocka, os_deps, tested],
  )
  programs += [[program, ['conformance']]]
endforeach
