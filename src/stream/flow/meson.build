# Idle detection, and the relay between two streams.
sources += files(
  'idle.c',
  'relay.c',
)
