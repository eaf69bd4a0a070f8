# The fixture and the other code that the test programs share.
support = static_library(
  'support',
  'children.c',
  'files.c',
  'fixture.c',
  'foreign.c',
  'layers.c',
  'network.c',
  'process_state.c',
  'simulation.c',
  'steps.c',
  'watching.c',
  f'attributes_@os@.c',
  f'children_@os@.c',
  f'files_@os@.c',
  f'process_state_@os@.c',
  f'named_pipe_@os@.c',
  f'os_@os@.c',
  f'terminal_@os@.c',
  host_machine.system() == 'linux' ? 'mounts_linux.c' : 'without_mounts.c',
  windows ? ['handles_win.c', 'imports_win.c'] : [],
  openssl.found() ? ['certificates.c', f'roots_@os@.c'] : 'without_tls.c',
  c_args: os_args + portable_args,
  dependencies: [cmocka, os_deps, tested],
)
support_headers = include_directories('.')

# The simulator's implementation of os.h. When it is linked first, it replaces the real platform's.
os_sim = static_library(
  'os_sim',
  'os_sim.c',
  include_directories: private_headers,
  dependencies: [cmocka, tested],
)
