# Tests of pier's internal parts, and of the fixture.
with_private_headers = {'include_directories': [support_headers, private_headers]}
with_os_calls = with_fixture + {'c_args': os_args}

foreach topic : ['splay', 'wheel']
  settings = with_private_headers + {'dependencies': [cmocka, static_pier_dep]}
  declared += [[topic, files(topic + '.c'), ['unit'], settings]]
endforeach

# These topics wrap functions of the back end's interface.
foreach topic : ['clock_readings', 'lanes', 'watch_traversal']
  declared += [[topic, files(topic + '.c'), ['unit', 'threads'], with_fixture + with_private_headers]]
endforeach

settings = with_os_calls + {'dependencies': [cmocka, os_deps, tested]}
declared += [['leaks', files(f'leaks_@os@.c'), ['unit'], settings]]

settings = {
  'include_directories': [support_headers, include_directories('../../examples')],
  'dependencies': cmocka,
}
declared += [['siphash', files('siphash.c', '../../examples/siphash.c'), ['unit'], settings]]

if get_option('b_sanitize').contains('address')
  settings = {'include_directories': support_headers, 'dependencies': [cmocka, shared_pier_dep]}
  declared += [['poison', files('poison.c'), ['unit'], settings]]
endif

if liburing.found()
  settings = with_os_calls + with_private_headers + {'dependencies': [cmocka, tested, liburing]}
  declared += [['uring', files('uring.c'), ['unit'], settings]]
endif

if windows
  settings = {
    'c_args': os_args,
    'include_directories': [support_headers, private_headers, include_directories('../../src/win')],
    'dependencies': [cmocka, static_pier_dep],
  }
  declared += [['win_path', files('win_path.c'), ['unit'], settings]]
else
  declared += [['errors', files('errors_unix.c'), ['unit', 'streams'], with_os_calls]]
endif
