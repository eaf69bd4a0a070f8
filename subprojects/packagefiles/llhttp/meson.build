# llhttp, from its generated C sources: those in the package node-llhttp, or those that aiohttp includes.
project('llhttp', 'c', default_options: ['c_std=gnu11', 'warning_level=0', 'werror=false'])

if import('fs').is_dir('vendor')
  headers = include_directories('vendor/llhttp/build', is_system: true)
  sources = ['vendor/llhttp/build/c/llhttp.c', 'vendor/llhttp/src/native/api.c', 'vendor/llhttp/src/native/http.c']
else
  headers = include_directories('usr/share/include/llhttp', is_system: true)
  sources = ['usr/share/llhttp/llhttp.c', 'usr/share/llhttp/api.c', 'usr/share/llhttp/http.c']
endif

library = static_library('llhttp', sources, include_directories: headers, override_options: ['optimization=0'])
library_dep = declare_dependency(include_directories: headers, link_with: library)
