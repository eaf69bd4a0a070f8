# The soak test. Under Meson it has few connections and takes two seconds; ci/soak does the long run.

soak = executable(
  'soak',
  'main.c',
  'traffic.c',
  include_directories: support_headers,
  link_with: support,
  dependencies: [cmocka, tested],
)

test(
  'soak',
  launcher.length() > 0 ? launcher[0] : soak,
  args: launcher.length() > 0 ? [soak.full_path()] : [],
  depends: soak,
  env: test_env,
  suite: ['soak', 'ring'],
  timeout: 300,
)
