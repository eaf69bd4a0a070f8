# Loop groups and servers.
subjects += {'server': {
  'group': ['threads'],
  'serve_listener': ['threads'],
  'server': ['ring', 'threads'],
}}
