# ci/fuzz builds and runs these. With gcc the targets are only compiled, for their warnings.
if windows
  subdir_done()
endif

targets = ['address', 'decoder', 'encoder', 'http', 'kv', 'win_command', 'win_path']
fuzz_settings = {'include_directories': [public_headers, private_headers, include_directories('../../examples')]}

if cc.get_id() != 'clang' or get_option('b_sanitize') != 'none'
  own_sources = ['frames.c', 'win32.c']
  foreach name : targets
    own_sources += name + '.c'
  endforeach
  static_library('fuzz-targets', own_sources, c_args: os_args, override_options: ['optimization=0'], kwargs: fuzz_settings)
  subdir_done()
endif

on_request = {'build_by_default': false}
sanitizers = ['-fsanitize=fuzzer,address,undefined', '-fno-sanitize-recover=all']
fuzz_args = os_args + sanitizers + ['-O1', '-g', '-fno-strict-aliasing']

# Only what is being fuzzed is instrumented, which keeps the build short. These objects are linked
# ahead of the library, and so take the place of its own.
framing = static_library(
  'fuzzed-framing',
  'frames.c',
  files('../../src/buf/input_buffer.c', '../../src/buf/buf.c', '../../src/base/memory.c', '../../src/buf/span.c'),
  files('../../src/buf/bytebuf.c', '../../src/stream/frame/decoder.c', '../../src/stream/frame/encoder.c', '../../src/stream/frame/framing.c'),
  files('../../src/buf/integers.c'),
  c_args: fuzz_args,
  kwargs: fuzz_settings + on_request,
)
windows_text = static_library(
  'fuzzed-windows',
  'win32.c',
  files('../../src/win/command.c', '../../src/win/path.c', '../../src/win/utf16.c'),
  files('../../src/base/utf8.c'),
  c_args: fuzz_args + ['-include', meson.current_source_dir() / 'win32.h'],
  kwargs: fuzz_settings + on_request,
)

shared_parts = {'decoder': framing, 'encoder': framing, 'kv': framing, 'win_command': windows_text, 'win_path': windows_text}
own_parts = {
  'address': files('../../src/base/addr.c', '../../src/net/host_name.c', '../../src/net/idna_map.c', '../../src/base/utf8.c'),
  'http': files('../../examples/http.c'),
  'kv': files('../../examples/commands.c', '../../examples/request.c', '../../examples/siphash.c', '../../examples/store.c'),
}

foreach name : targets
  executable(
    'fuzz-' + name,
    name + '.c',
    own_parts.get(name, []),
    c_args: fuzz_args,
    link_args: sanitizers,
    link_whole: shared_parts.get(name, []),
    dependencies: static_pier_dep,
    kwargs: fuzz_settings + on_request,
  )
endforeach
