# Files, paths and directories.
sources += files(
  'beneath.c',
  'blocking_io.c',
  'busy_retry.c',
  'copy.c',
  'copy_contents.c',
  'dir.c',
  'dir_ops.c',
  'file.c',
  'file_io.c',
  'fs.c',
  'lock.c',
  'lock_queue.c',
  'names.c',
  'remove_tree.c',
  'replace.c',
  'staged_file.c',
  'temp.c',
)
subdir('watch')
