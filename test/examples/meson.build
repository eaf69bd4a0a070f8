# Python scripts that drive the example programs from outside.
if not get_option('examples') or not python.found()
  subdir_done()
endif

scripts = ['activation', 'kv', 'proxy', 'servers', 'sim', 'tools', 'tutorial']
scripts += openssl.found() ? ['download'] : []
scripts += libcurl.found() ? ['fetch'] : []
scripts += openssl.found() and zlib.found() ? ['secure'] : []
scripts += launcher.length() > 0 ? ['wine_desktop'] : []
foreach script : scripts
  runs_alone = script == 'wine_desktop'
  test(
    script,
    python,
    args: [
      '-B',
      files(script + '.py'),
      meson.project_build_root() / 'examples',
      launcher.length() > 0 ? launcher[0].full_path() : [],
    ],
    depends: [example_programs, child],
    env: test_env + {'PIER_ASK_CPP': has_cpp20 ? 'pier-ask-cpp' : ''},
    suite: ['examples', script],
    timeout: 300,
    is_parallel: not runs_alone,
    priority: runs_alone ? -100 : 0,
  )
endforeach
