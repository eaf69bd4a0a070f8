common = files('program.c')
if windows
  common += import('windows').compile_resources('utf8.rc', depend_files: 'utf8.manifest')
endif

# Linked statically, so that each can be copied to another machine alone.
pier_echo = executable('pier-echo', 'echo.c', 'server.c', common, dependencies: static_pier_dep)
pier_serve = executable('pier-serve', 'serve.c', 'server.c', 'http.c', common, dependencies: static_pier_dep)
pier_cat = executable('pier-cat', 'cat.c', common, dependencies: static_pier_dep)
pier_run = executable('pier-run', 'run.c', common, dependencies: static_pier_dep)
pier_proxy = executable('pier-proxy', 'proxy.c', 'server.c', common, dependencies: static_pier_dep)
pier_kv = executable('pier-kv', 'kv.c', 'commands.c', 'request.c', 'store.c', 'server.c', common, dependencies: static_pier_dep)
example_programs = [pier_echo, pier_serve, pier_cat, pier_run, pier_proxy, pier_kv]

# A cross build would find this machine's libcurl, or none.
libcurl = dependency('', required: false)
if not meson.is_cross_build()
  libcurl = dependency('libcurl', version: '>=7.85', required: false, include_type: 'system')
endif
if libcurl.found()
  example_programs += executable('pier-fetch', 'fetch.c', 'curl_driver.c', common, dependencies: [static_pier_dep, libcurl])
endif
