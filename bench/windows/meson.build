# This library is separate from the program, so that checking its code does not require a build of libuv.
contestant = static_library(
  'contestant',
  'contestant.c',
  'with_libuv.c',
  'with_pier.c',
  c_args: os_args,
  include_directories: public_headers,
  dependencies: libuv.partial_dependency(compile_args: true, includes: true).as_system(),
)

# pier is linked as a shared library, like libuv.
executable(
  'pier-contestant',
  link_whole: contestant,
  dependencies: [shared_pier_dep, libuv, os_deps],
  build_by_default: false,
)
