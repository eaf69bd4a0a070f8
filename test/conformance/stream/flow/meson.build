# Flow control: relays, rate limits and idle timeouts.
subjects += {'stream/flow': {
  'idle': ['streams'],
  'rate': ['streams', 'threads'],
  'relay': ['streams'],
}}
lengthy += ['idle']
