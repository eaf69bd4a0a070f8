# libpq 15 to 17 for Windows, without TLS. PostgreSQL's own configuration step takes longer than this whole
# build, so the settings for MinGW-w64 are listed here.
project('libpq', 'c', default_options: ['c_std=gnu11', 'warning_level=0', 'werror=false'])

fs = import('fs')
config = configuration_data({
  'ALIGNOF_DOUBLE': 8, 'ALIGNOF_INT': 4, 'ALIGNOF_LONG': 4, 'ALIGNOF_SHORT': 2, 'MAXIMUM_ALIGNOF': 8,
  'SIZEOF_BOOL': 1, 'SIZEOF_LONG': 4, 'SIZEOF_SIZE_T': 8, 'SIZEOF_VOID_P': 8,
  'BLCKSZ': 8192, 'XLOG_BLCKSZ': 8192, 'MEMSET_LOOP_LIMIT': 1024,
  'DEF_PGPORT': 5432, 'DEF_PGPORT_STR': '"5432"', 'PG_KRB_SRVNAM': '"postgres"', 'PG_VERSION_NUM': 0,
  'INT64_MODIFIER': '"ll"', 'PG_INT64_TYPE': 'long long', 'PG_PRINTF_ATTRIBUTE': 'gnu_printf',
  'pg_restrict': '__restrict',
})
foreach name : [
  'ENABLE_THREAD_SAFETY', 'HAVE_DECL_STRNLEN', 'HAVE_DECL_STRTOLL', 'HAVE_DECL_STRTOULL', 'HAVE_GETTIMEOFDAY',
  'HAVE_INET_PTON', 'HAVE_IPV6', 'HAVE_LONG_LONG_INT_64', 'HAVE_SOCKLEN_T', 'HAVE_STDINT_H', 'HAVE_STRNLEN',
  'HAVE_STRUCT_ADDRINFO', 'HAVE_STRUCT_SOCKADDR_STORAGE', 'HAVE_STRUCT_SOCKADDR_STORAGE_SS_FAMILY',
  'HAVE_STRTOLL', 'HAVE_STRTOULL', 'PG_USE_STDBOOL', 'USE_WIN32_RANDOM',
]
  config.set(name, 1)
endforeach
configure_file(output: 'pg_config.h', configuration: config)
configure_file(output: 'pg_config_ext.h', configuration: {'PG_INT64_TYPE': 'long long'})
configure_file(output: 'pg_config_paths.h', configuration: {'SYSCONFDIR': '""'})
configure_file(output: 'pg_config_os.h', input: 'src/include/port/win32.h', copy: true)

# A version may lack some of these files.
names = {
  'interfaces/libpq': [
    'fe-auth', 'fe-auth-scram', 'fe-cancel', 'fe-connect', 'fe-exec', 'fe-misc', 'fe-protocol3', 'fe-secure',
    'fe-trace', 'libpq-events', 'pqexpbuffer', 'pthread-win32', 'win32',
  ],
  'common': [
    'base64', 'cryptohash', 'encnames', 'hmac', 'ip', 'link-canary', 'md5', 'md5_common', 'pg_prng', 'saslprep',
    'scram-common', 'sha1', 'sha2', 'string', 'unicode_norm', 'wchar',
  ],
  'port': [
    'chklocale', 'dirmod', 'explicit_bzero', 'getaddrinfo', 'getpeereid', 'inet_aton', 'inet_net_ntop', 'noblock',
    'open', 'pg_bitutils', 'pg_strong_random', 'pgsleep', 'pgstrcasecmp', 'snprintf', 'strerror', 'strlcat',
    'strlcpy', 'timingsafe_bcmp', 'win32common', 'win32error', 'win32gai_strerror', 'win32ntdll',
    'win32setlocale', 'win32stat',
  ],
}
sources = []
foreach folder, its_names : names
  foreach name : its_names
    sources += fs.exists(f'src/@folder@/@name@.c') ? [f'src/@folder@/@name@.c'] : []
  endforeach
endforeach

headers = include_directories('.', 'src/include', 'src/interfaces/libpq', is_system: true)
library = static_library(
  'pq',
  sources,
  c_args: ['-w', '-DFRONTEND', '-DWIN32_LEAN_AND_MEAN', '-fno-strict-aliasing', '-fwrapv'],
  c_pch: 'pch/common.h', # most of the time would go to windows.h
  include_directories: [headers, 'src/include/port/win32', 'src/port'],
  override_options: ['optimization=0'],
)
library_dep = declare_dependency(
  include_directories: headers,
  link_with: library,
  link_args: ['-lws2_32', '-lsecur32', '-lshell32', '-ladvapi32'],
)
