# The interface that a back end implements, and helpers for back ends.
sources += files(
  'changes.c',
  'embed_thread.c',
  'hash.c',
  'stat_helpers.c',
  'walk.c',
)
subdir('sockets')
