# Tasks, and the pool of their stacks.
sources += files(
  'await.c',
  'children.c',
  'stacks.c',
  'task.c',
)
