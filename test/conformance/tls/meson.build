# TLS. These topics need OpenSSL.
tls_topics = {
  'tls_close': ['threads'],
  'tls_exit': [],
  'tls_handshake': [],
  'tls_names': [],
  'tls_pem': [],
  'tls_pipes': [],
  'tls_sessions': [],
  'tls_settings': ['threads'],
  'tls_stream': [],
}
unsimulated += ['tls_exit', 'tls_names', 'tls_pem', 'tls_pipes', 'tls_settings']

if openssl.found()
  subjects += {'tls': tls_topics}
elif get_option('tls').auto() and python.found()
  foreach topic : tls_topics.keys()
    say_why = 'print("skipped: OpenSSL 3 was not found for this platform"); raise SystemExit(77)'
    test(topic, python, args: ['-c', say_why], suite: ['conformance', topic])
  endforeach
endif
