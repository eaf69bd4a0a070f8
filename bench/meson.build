measure = static_library('measure', 'measure.c', 'settings.c', c_args: os_args)
measure_dep = declare_dependency(link_with: measure, include_directories: '.', compile_args: os_args, dependencies: os_deps)

executable('pier-load', 'load.c', dependencies: measure_dep)
subdir('contestants')

executable('pier-stalls', 'stalls.c', dependencies: [measure_dep, shared_pier_dep, libuv.as_system()])

foreach subject : ['children', 'watches']
  executable('pier-' + subject, subject + '.c', dependencies: [measure_dep, shared_pier_dep])
endforeach

# For tasks.py. The library is separate from the program, so that checking its code does not require Boost.
switch = static_library('switch', 'switch.c', include_directories: [public_headers, private_headers], c_args: os_args)
boost_context = cc.find_library('boost_context', static: true, required: false)
if boost_context.found()
  executable(
    'pier-switch',
    link_whole: switch,
    dependencies: [measure_dep, static_pier_dep, boost_context],
    build_by_default: false,
  )
endif

# For servers/rates.py.
executable('pier-paced', 'paced.c', dependencies: [measure_dep, shared_pier_dep])

if openssl.found()
  executable(
    'pier-tls-bench',
    'tls/end_openssl.c',
    'tls/end_pier.c',
    'tls/main.c',
    'tls/memory.c',
    'tls/pair.c',
    'tls/speed.c',
    'tls/work.c',
    dependencies: [measure_dep, shared_tls_dep, openssl],
  )
endif
