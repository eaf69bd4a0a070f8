# Statuses and addresses.
subjects += {'base': {
  'values': [],
  'zones': [],
}}
