# c-ares for Windows, with the configuration that it includes for builds without CMake.
project('c-ares', 'c', default_options: ['c_std=gnu11', 'warning_level=0', 'werror=false'])

fs = import('fs')
sources = []
foreach word : fs.read('src/lib/Makefile.inc').split()
  sources += word.endswith('.c') ? ['src/lib' / word] : []
endforeach

headers = include_directories('include', is_system: true)
# ares_build.h uses __int64 before any header of MinGW-w64 has defined it.
public_args = ['-DCARES_STATICLIB', '-D__int64=long long']
library = static_library(
  'cares',
  sources,
  c_args: [public_args, '-w', '-DCARES_BUILDING_LIBRARY', '-D_WIN32_WINNT=0x0A00'],
  c_pch: 'pch/common.h', # most of the time would go to windows.h
  include_directories: [headers, 'src/lib', fs.is_dir('src/lib/include') ? ['src/lib/include'] : []],
  override_options: ['optimization=0'],
)
library_dep = declare_dependency(
  compile_args: public_args,
  include_directories: headers,
  link_with: library,
  link_args: ['-lws2_32', '-liphlpapi', '-ladvapi32'],
)
