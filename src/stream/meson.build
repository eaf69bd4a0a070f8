# Byte streams: reading, writing, rate limits and closing.
sources += files(
  'drain.c',
  'extension.c',
  'file_load.c',
  'flush_close.c',
  'limiter.c',
  'limiter_queue.c',
  'memory_pair.c',
  'read_ahead.c',
  'reader.c',
  'send_file.c',
  'stream.c',
  'throttle.c',
  'write.c',
  'writer.c',
)
subdir('flow')
subdir('frame')
subdir('layer')
subdir('stdio')
