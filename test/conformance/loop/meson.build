# The event loop: operations, timers, handles, scopes, the thread pool and embedding.
subjects += {'loop': {
  'cancel': ['streams', 'threads'],
  'cancel_open': ['threads'],
  'close': ['streams', 'threads'],
  'deadline': ['streams', 'threads'],
  'embed': ['threads'],
  'fairness': ['ring', 'threads'],
  'libuv_habits': ['threads'],
  'libuv_recipes': [],
  'loop': ['threads'],
  'pool': ['threads'],
  'resources': ['threads'],
  'run_until': [],
  'scope': ['ring'],
  'scope_handles': ['streams'],
  'timer': [],
}}
unsimulated += ['embed', 'pool']
unsimulated += ['libuv_habits', 'libuv_recipes']
