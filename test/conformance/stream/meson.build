# Reading and writing streams, including the standard streams and terminals.
subjects += {'stream': {
  'failure': ['streams'],
  'handover': ['ring', 'threads'],
  'handover_child': ['threads'],
  'huge': ['slow'],
  'read': ['streams'],
  'send_file': ['streams', 'threads'],
  'stdio': ['threads'],
  'terminal': ['threads'],
  'terminal_close': ['threads'],
  'terminal_mode': ['threads'],
  'unread': ['streams'],
  'write': ['streams'],
}}
unsimulated += ['handover_child', 'huge', 'stdio', 'terminal', 'terminal_close', 'terminal_mode']
