# pier is linked as libuv is: shared.
executable(
  'pier-bench',
  'main.c',
  'file.c',
  'load.c',
  'measure.c',
  'server_libuv.c',
  'server_pier.c',
  c_args: os_args,
  dependencies: [shared_pier_dep, libuv.as_system()],
)

executable(
  'pier-stalls',
  'stalls.c',
  'measure.c',
  c_args: os_args,
  dependencies: [shared_pier_dep, libuv.as_system()],
)

# For servers/rates.py.
executable('pier-paced', 'paced.c', 'measure.c', c_args: os_args, dependencies: shared_pier_dep)
