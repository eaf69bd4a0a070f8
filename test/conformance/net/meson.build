# TCP, UDP, name look-ups, local sockets, and sockets that belong to other code.
subjects += {'net': {
  'adopt': ['threads'],
  'descriptor_passing': [],
  'happy_eyeballs': ['threads'],
  'local': ['threads'],
  'local_identity': [],
  'name_forms': [],
  'names': ['threads'],
  'poller': [],
  'readiness': [],
  'retry': [],
  'socket_passing': [],
  'socket_options': [],
  'tcp': [],
  'udp': [],
  'udp_errors': [],
  'udp_header': [],
  'udp_offload': [],
  'udp_options': [],
  'udp_peer': [],
  'udp_queue': [],
}}
lengthy += ['happy_eyeballs']
unsimulated += ['adopt', 'local', 'descriptor_passing', 'poller', 'readiness']
unsimulated += ['local_identity', 'socket_passing']
