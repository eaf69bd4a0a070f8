# Byte streams: reading, writing, rate limits and closing.
sources += files(
  'blocking.c',
  'drain.c',
  'extension.c',
  'file_load.c',
  'flush_close.c',
  'handover.c',
  'lifecycle.c',
  'limiter.c',
  'limiter_queue.c',
  'memory_pair.c',
  'native.c',
  'read_ahead.c',
  'reader.c',
  'send_file.c',
  'shutdown_notice.c',
  'stack.c',
  'stream.c',
  'terminal.c',
  'throttle.c',
  'unread.c',
  'write.c',
  'writer.c',
)
subdir('flow')
subdir('frame')
subdir('layer')
