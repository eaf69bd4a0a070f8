# Child processes and signals.
subjects += {'process': {
  'child_directory': [],
  'child_options': ['threads'],
  'child_terminal': ['threads'],
  'command': ['threads'],
  'parent_death': [],
  'process': ['threads'],
  'reaping': ['threads'],
  'signal_state': [],
  'spawning': ['threads'],
  'trap': ['threads'],
  'unloading': [],
}}
unsimulated += ['child_directory', 'child_options', 'child_terminal', 'command', 'parent_death', 'process', 'reaping', 'signal_state', 'spawning', 'trap', 'unloading']
