# Files, paths, directories and watches.
subjects += {'fs': {
  'dir': ['threads'],
  'file': ['threads'],
  'file_modes': ['ring', 'threads'],
  'fs': ['threads'],
  'fs_attributes': [],
  'fs_copy': ['threads'],
  'fs_lifecycle': ['threads'],
  'fs_like_cp': [],
  'fs_names': ['threads'],
  'fs_replace': ['threads'],
  'fs_tree': ['threads'],
  'load': ['ring', 'threads'],
  'open': ['threads'],
  'random': [],
  'watch': ['threads'],
  'watch_end': ['threads'],
  'watch_path': ['threads'],
  'watch_shared': ['threads'],
}}
lengthy += ['watch_end']
unsimulated += ['fs_attributes', 'fs_like_cp', 'load']
