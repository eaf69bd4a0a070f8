# The simulator, a deterministic back end that does not use the OS.
if not get_option('sim')
  sources += files('disabled.c')
  subdir_done()
endif

sources += files(
  'backend.c',
  'disk.c',
  'events.c',
  'file.c',
  'fs.c',
  'journal.c',
  'network.c',
  'pages.c',
  'ports.c',
  'prng.c',
  'resolve_path.c',
  'scheduler.c',
  'simulation.c',
  'socket.c',
  'system.c',
  'tcp.c',
  'tcp_transfer.c',
  'trace.c',
  'udp.c',
  'work.c',
)
