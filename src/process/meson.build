# Child processes and signals.
sources += files(
  'command.c',
  'process.c',
  'pty.c',
  'spawn.c',
  'spawn_opts.c',
  'trap.c',
)
