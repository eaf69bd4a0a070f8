# One program for each release that added to the API. Each must keep working without changes.

tour_1_0 = executable(
  'tour-1.0',
  '1.0/buffers.c',
  '1.0/constants.c',
  '1.0/files.c',
  '1.0/layouts.c',
  '1.0/loops.c',
  '1.0/main.c',
  '1.0/network.c',
  '1.0/simulator.c',
  '1.0/streams.c',
  '1.0/system.c',
  openssl.found() ? '1.0/tls.c' : [],
  c_args: openssl.found() ? '-DWITH_TLS' : [],
  dependencies: tested,
  override_options: ['optimization=0'],
)
tour_1_1 = executable(
  'tour-1.1',
  '1.1/children.c',
  '1.1/files.c',
  '1.1/handover.c',
  '1.1/local.c',
  '1.1/main.c',
  '1.1/names_and_terminals.c',
  '1.1/poller.c',
  '1.1/sockets.c',
  dependencies: tested,
)

if python.found() and find_program('openssl', native: true, required: false).found()
  foreach release, tour : {'1.0': tour_1_0, '1.1': tour_1_1}
    test(
      'release ' + release,
      python,
      args: ['-B', files('run.py'), tour.full_path(), launcher.length() > 0 ? launcher[0].full_path() : []],
      depends: tour,
      env: test_env,
      suite: 'release',
      timeout: 300,
    )
  endforeach
endif
