# The tests of pier.hpp. C++ compiles slowly, so there are few programs, and none is optimised.
if python.found()
  test('cpp_complete', python, args: ['-B', files('cpp_complete.py')], suite: ['unit', 'cpp', 'cpp_complete'])
endif

if has_cpp20
  settings = with_fixture + as_cpp20 + {
    'cpp_args': '-DTEST_TLS=@0@'.format(openssl.found().to_int()),
    'override_options': as_cpp20['override_options'] + not_optimized['override_options'],
  }
  foreach topic, suites : {'cpp_operations': [], 'cpp_servers': ['threads'], 'cpp_tasks': []}
    declared += [[topic, files(topic + '.cpp'), ['unit', 'cpp'] + suites, settings]]
    also_simulated += {topic: ['unit', 'cpp']}
  endforeach
endif
