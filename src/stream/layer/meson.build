# Layers, which transform the bytes of another stream.
sources += files(
  'close.c',
  'input.c',
  'layer.c',
  'output.c',
  'work.c',
)
