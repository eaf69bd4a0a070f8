# Layers, which transform a stream's bytes.
subjects += {'stream/layer': {
  'layer': [],
  'layer_close': ['ring', 'threads'],
  'layer_server': ['ring', 'threads'],
  'layer_work': ['ring', 'threads'],
}}
lengthy += ['layer_close']
