# Child processes and signals.
sources += files(
  'command.c',
  'process.c',
  'spawn.c',
  'trap.c',
)
