# Diagnostics: listing a loop's work, timing its callbacks, and formatting lines for logs.
sources += files(
  'format_result.c',
  'line.c',
)
