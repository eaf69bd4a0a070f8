# Framing: splitting input into frames, and writing frames.
sources += files(
  'decoder.c',
  'encoder.c',
  'framing.c',
)
