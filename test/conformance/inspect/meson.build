# Diagnostics.
subjects += {'inspect': {
  'format_result': ['threads'],
}}
