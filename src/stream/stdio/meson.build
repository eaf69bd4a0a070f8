# Standard streams and terminals.
sources += files(
  'blocking.c',
  'terminal.c',
)
