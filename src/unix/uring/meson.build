# The io_uring back end.
sources += files(
  'disk.c',
  'multishot.c',
  'ring.c',
  'send.c',
  'uring.c',
)
library_args += '-DPIER_HAVE_IO_URING'
