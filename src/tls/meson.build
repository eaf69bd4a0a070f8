tls_sources = files(
  'connection.c',
  'credentials.c',
  'errors.c',
  'info.c',
  'names.c',
  'openssl_init.c',
  'pem.c',
  'pem_loader.c',
  'sessions.c',
  'settings.c',
  'sni_table.c',
  'start.c',
  'tickets.c',
  'tls.c',
  'verify.c',
  f'trust_@platform@.c',
)
if windows
  tls_sources += files('chain_win.c')
endif
tls_settings = {
  'include_directories': [public_headers, private_headers],
  'dependencies': [openssl] + (windows ? [cc.find_library('crypt32')] : []),
  'gnu_symbol_visibility': 'hidden',
}

# pier-tls calls only pier's public functions. It has its own copy of the code that reads option structs.
shared_tls = shared_library(
  'pier-tls',
  tls_sources,
  '../base/opts.c',
  c_args: os_args + ['-DPIER_TLS_API=' + export],
  link_args: stays_loaded,
  link_with: shared_pier,
  kwargs: tls_settings + as_shared,
)

if gives_static
  static_tls = static_library('pier-tls', tls_sources, c_args: os_args, link_with: static_pier, kwargs: tls_settings + as_static)
else
  static_tls = static_library('pier-tls-objects', objects: shared_tls.extract_objects(tls_sources), link_with: static_pier, kwargs: tls_settings)
endif

static_tls_dep = declare_dependency(link_with: static_tls, dependencies: static_pier_dep)
shared_tls_dep = declare_dependency(link_with: shared_tls, dependencies: shared_pier_dep)
meson.override_dependency('pier-tls', gives_shared ? shared_tls_dep : static_tls_dep)
