# Tasks.
subjects += {'task': {
  'task': ['streams', 'threads'],
  'task_children': [],
}}

# Unlike the other topics, this one is optimised and needs the maths library.
settings = with_fixture + {'dependencies': [cmocka, tested, cc.find_library('m', required: false)]}
declared += [['stacks', files('stacks.c'), ['conformance', 'threads'], settings]]
