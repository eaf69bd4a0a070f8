workloads_headers = include_directories('../workloads')
workloads = static_library(
  'workloads',
  '../workloads/datagrams.c',
  '../workloads/files.c',
  '../workloads/main.c',
  '../workloads/threads.c',
  '../workloads/timers.c',
  'mailbox.c',
  'sockets.c',
  include_directories: workloads_headers,
  dependencies: measure_dep,
)
workloads_dep = declare_dependency(link_with: workloads, include_directories: workloads_headers, dependencies: measure_dep)

# pier is linked as a shared library, like the other contestants.
executable('bench-pier', 'pier.c', dependencies: [workloads_dep, shared_pier_dep])
executable('bench-libuv', 'libuv.c', dependencies: [workloads_dep, libuv.as_system()])

# The others are built only when asked for by name, and only those that are installed.
others = {
  'raw-epoll': ['raw_epoll.c', declare_dependency()],
  'raw-io_uring': ['raw_io_uring.c', dependency('liburing', version: '>=2.3', required: false)],
  'libevent': ['libevent.c', dependency('libevent_core', required: false)],
  'libev': ['libev.c', cc.find_library('ev', has_headers: 'ev.h', required: false)],
}
asio = dependency('asio', required: false, method: 'pkg-config', include_type: 'system')
if asio.found() and add_languages('cpp', native: false, required: false)
  others += {'asio': ['asio.cpp', asio]}
endif

peers = []
foreach name, parts : others
  if parts[1].found()
    peers += executable(
      'bench-' + name,
      parts[0],
      dependencies: [workloads_dep, parts[1]],
      override_options: 'cpp_std=c++20',
      build_by_default: false,
    )
  endif
endforeach
alias_target('bench-peers', peers)
