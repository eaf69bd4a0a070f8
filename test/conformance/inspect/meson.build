# Diagnostics.
topics = {
  'format_result': ['threads'],
  'inspect_cost': [],
  'inspect_kinds': ['threads'],
  'inspect_list': ['streams', 'threads'],
  'inspect_safety': ['ring', 'threads'],
  'inspect_slow': ['ring'],
  'wall_time': [],
}
topics += openssl.found() ? {'inspect_tls': []} : {}
subjects += {'inspect': topics}
unsimulated += ['inspect_slow']
