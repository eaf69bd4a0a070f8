# The simulator, a deterministic back end that does not use the OS.
if not get_option('sim')
  sources += files('absent.c')
  subdir_done()
endif

sources += files(
  'backend.c',
  'disk.c',
  'events.c',
  'file.c',
  'tcp_transfer.c',
  'fs.c',
  'history.c',
  'journal.c',
  'names.c',
  'pages.c',
  'ports.c',
  'prng.c',
  'socket.c',
  'system.c',
  'tasks.c',
  'tcp.c',
  'lookup.c',
  'turns.c',
  'udp.c',
  'world.c',
)
