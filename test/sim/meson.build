# Tests of the simulator itself.
foreach topic : ['disk', 'network', 'observing', 'tasks', 'world'] + (openssl.found() ? ['tls'] : [])
  suites = topic == 'world' ? ['simulator', 'threads'] : ['simulator']
  declared += [['sim_' + topic, files(topic + '.c'), suites, with_fixture + not_optimized]]
endforeach
