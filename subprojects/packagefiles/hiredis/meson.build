# hiredis for Windows, from the copy in the sources of Redis.
project('hiredis', 'c', default_options: ['c_std=gnu11', 'warning_level=0', 'werror=false'])

sources = []
foreach name : ['alloc', 'async', 'hiredis', 'net', 'read', 'sds', 'sockcompat']
  sources += f'deps/hiredis/@name@.c'
endforeach

library = static_library(
  'hiredis',
  sources,
  c_args: ['-w', '-DWIN32_LEAN_AND_MEAN'],
  override_options: ['optimization=0'],
)
library_dep = declare_dependency(
  include_directories: include_directories('deps', is_system: true),
  link_with: library,
  link_args: '-lws2_32',
)
