# TCP, UDP, name look-ups, local sockets, and sockets that belong to other code.
subjects += {'net': {
  'adopt': ['threads'],
  'local': ['threads'],
  'name_forms': [],
  'names': ['threads'],
  'parcel': [],
  'race': ['threads'],
  'readiness': [],
  'retry': [],
  'tcp': [],
  'udp': [],
  'udp_bulk': [],
  'udp_options': [],
  'udp_peer': [],
}}
lengthy += ['race']
unsimulated += ['adopt', 'local', 'parcel', 'readiness']
