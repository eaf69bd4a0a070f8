# Child processes and signals.
subjects += {'process': {
  'child_directory': [],
  'command': ['threads'],
  'process': ['threads'],
  'reaping': ['threads'],
  'signal_state': [],
  'spawning': ['threads'],
  'trap': ['threads'],
  'unloading': [],
}}
unsimulated += ['child_directory', 'command', 'process', 'reaping', 'signal_state', 'spawning', 'trap', 'unloading']
