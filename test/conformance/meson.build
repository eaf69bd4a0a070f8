# The conformance suite has one folder for each subject, like src/. Each folder's meson.build adds to
# the three variables below, and test/meson.build makes the programs.

# Maps each folder to its topics, and each topic to the further suites that it is in:
#   threads  runs with ThreadSanitizer
#   streams  also runs over each stack of layers, and on io_uring with AddressSanitizer
#   ring     runs on io_uring with AddressSanitizer
#   slow     needs 3 GiB of memory, so it runs only on request
subjects = {}

# Topics that take several seconds each. They start first, and `ci/test quick` leaves them out.
lengthy = []

# Topics that do not run on the simulator, because it lacks the feature that they test.
unsimulated = []

subdir('base')
subdir('buf')
subdir('loop')
subdir('task')
subdir('fs')
subdir('stream')
subdir('stream/frame')
subdir('stream/layer')
subdir('stream/flow')
subdir('net')
subdir('process')
subdir('server')
subdir('inspect')
subdir('tls')
