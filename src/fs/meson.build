# Files, paths and directories.
sources += files(
  'blocking_io.c',
  'busy_retry.c',
  'copy.c',
  'copy_contents.c',
  'dir.c',
  'file.c',
  'file_io.c',
  'fs.c',
  'remove_tree.c',
  'replace.c',
  'staged_file.c',
  'temp.c',
)
subdir('watch')
