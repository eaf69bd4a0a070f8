# Bytes: the buffer pool, and the containers that are built on it.
sources += files(
  'buf.c',
  'bytebuf.c',
  'chain.c',
  'input_buffer.c',
  'integers.c',
  'pieces.c',
  'span.c',
)
