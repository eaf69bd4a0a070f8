# Tasks.
subjects += {'task': {
  'task': ['streams', 'threads'],
  'task_children': [],
}}
