# Watching files and trees for changes.
sources += files(
  'notifier.c',
  'route.c',
  'scan.c',
  'target.c',
  'tree.c',
  'watch.c',
)
