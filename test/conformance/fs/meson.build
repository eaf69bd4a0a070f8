# Files, paths, directories and watches.
subjects += {'fs': {
  'dir': ['threads'],
  'dir_beneath': ['threads'],
  'file': ['threads'],
  'file_lock': ['threads'],
  'file_lock_process': [],
  'file_modes': ['ring', 'threads'],
  'fs': ['threads'],
  'fs_attributes': [],
  'fs_copy': ['threads'],
  'fs_lifecycle': ['threads'],
  'fs_like_cp': [],
  'fs_names': ['threads'],
  'fs_replace': ['threads'],
  'fs_storage': ['threads'],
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
unsimulated += ['file_lock_process', 'fs_attributes', 'fs_like_cp', 'load']
