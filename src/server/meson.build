# Loop groups and servers.
sources += files(
  'graceful_close.c',
  'group.c',
  'server.c',
  'worker.c',
)
