# Random calls from a seed, checked against a model of the contract.

model = executable(
  'model',
  'awaits.c',
  'causes.c',
  'children.c',
  'datagrams.c',
  'driver.c',
  'files.c',
  'handles.c',
  'layer.c',
  'main.c',
  'operations.c',
  'ownership.c',
  'prng.c',
  'reads.c',
  'report.c',
  'run_until.c',
  'scopes.c',
  'streams.c',
  'tasks.c',
  'tcp.c',
  'work.c',
  'writes.c',
  include_directories: support_headers,
  link_with: support,
  dependencies: [cmocka, tested],
)

test(
  'model',
  launcher.length() > 0 ? launcher[0] : model,
  args: launcher.length() > 0 ? [model.full_path()] : [],
  depends: model,
  env: test_env,
  suite: ['model', 'ring', 'threads'],
  timeout: 300,
)

# The program in task_program.c is also a scenario of the fault injection test.
every_await = executable('every_await', 'every_await.c', 'task_program.c', kwargs: with_fixture)
test(
  'every_await',
  launcher.length() > 0 ? launcher[0] : every_await,
  args: launcher.length() > 0 ? [every_await.full_path()] : [],
  depends: every_await,
  env: test_env,
  suite: ['model', 'ring'],
  timeout: 300,
)
