/** @file
 * pier is a library for asynchronous I/O that behaves the same on Windows and POSIX.
 *
 * This header includes every other public header. The application starts an operation, and pier
 * runs exactly one callback when the operation completes. The page "The contract" in the manual
 * lists the rules that every function follows. */
#ifndef PIER_H
#define PIER_H

#include <pier/addr.h>
#include <pier/base.h>
#include <pier/buf.h>
#include <pier/bytebuf.h>
#include <pier/chain.h>
#include <pier/dir.h>
#include <pier/file.h>
#include <pier/flow.h>
#include <pier/frame.h>
#include <pier/fs.h>
#include <pier/group.h>
#include <pier/handover.h>
#include <pier/inspect.h>
#include <pier/layer.h>
#include <pier/local.h>
#include <pier/loop.h>
#include <pier/name.h>
#include <pier/native.h>
#include <pier/op.h>
#include <pier/poller.h>
#include <pier/pool.h>
#include <pier/process.h>
#include <pier/retry.h>
#include <pier/scope.h>
#include <pier/server.h>
#include <pier/signal.h>
#include <pier/sim.h>
#include <pier/status.h>
#include <pier/stdio.h>
#include <pier/stream.h>
#include <pier/task.h>
#include <pier/tcp.h>
#include <pier/timer.h>
#include <pier/tls.h>
#include <pier/udp.h>
#include <pier/version.h>
#include <pier/watch.h>

#endif
