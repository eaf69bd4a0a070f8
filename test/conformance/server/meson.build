# Loop groups and servers.
subjects += {'server': {
  'group': ['threads'],
  'server': ['ring', 'threads'],
}}
