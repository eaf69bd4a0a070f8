# The socket and resolver calls that POSIX and Winsock share.
sources += files(
  'control.c',
  'names.c',
  'sockets.c',
  'udp.c',
)
