# Buffers and the buffer pool.
subjects += {'buf': {
  'buffers': [],
  'bursts': [],
}}
lengthy += ['bursts']
