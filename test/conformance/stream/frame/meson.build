# Splitting a stream into frames.
subjects += {'stream/frame': {
  'decoder': [],
  'frames': ['streams'],
}}
