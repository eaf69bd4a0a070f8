# Small parts that know nothing of a loop.
sources += files(
  'addr.c',
  'memory.c',
  'opts.c',
  'path.c',
  'slab.c',
  'splay.c',
  'status.c',
  'utf8.c',
  'version.c',
  'wheel.c',
)

# The shared and the static library compile this file with different flags, so it is listed apart.
pin = files('pin.c')
