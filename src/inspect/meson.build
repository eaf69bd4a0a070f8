# Diagnostics: listing a loop's work, timing its callbacks, and formatting lines for logs.
sources += files(
  'awaiters.c',
  'deadline.c',
  'format_item.c',
  'format_result.c',
  'item.c',
  'line.c',
  'list.c',
  'slow.c',
  'subject.c',
)
