/** @file
 * The basic types and macros that every other header uses. */
#ifndef PIER_BASE_H
#define PIER_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Marks a function that the library exports.
 *
 * The library's own build defines this macro. An application does not need to define it, whether
 * the application links pier statically or dynamically. */
#ifndef PIER_API
#define PIER_API
#endif

#ifdef __cplusplus
#define PIER_BEGIN_DECLS extern "C" {
#define PIER_END_DECLS }
#else
#define PIER_BEGIN_DECLS /**< Opens an `extern "C"` block in C++. It is empty in C. */
#define PIER_END_DECLS   /**< Closes the `extern "C"` block in C++. It is empty in C. */
#endif

/** An event loop, which runs operations and their callbacks. */
typedef struct pier_loop pier_loop;
/** A thread pool, which runs blocking work. */
typedef struct pier_pool pier_pool;
/** A pooled, reference-counted buffer of bytes. */
typedef struct pier_buf pier_buf;
/** An ordered stream of bytes in each direction, such as a TCP connection. */
typedef struct pier_stream pier_stream;
/** A handle that accepts incoming connections. */
typedef struct pier_listener pier_listener;
/** An open file, which is read and written at explicit offsets. */
typedef struct pier_file pier_file;
/** A directory that is open for listing. */
typedef struct pier_dir pier_dir;
/** A UDP socket. */
typedef struct pier_udp pier_udp;
/** A child process. */
typedef struct pier_process pier_process;
/** A signal trap: a handle that catches a set of signals. */
typedef struct pier_trap pier_trap;
/** A handle that watches a file or a directory for changes. */
typedef struct pier_watch pier_watch;
/** A handle that waits for a socket that other code owns. Available since version 1.1. */
typedef struct pier_poller pier_poller;
/** A simulated host: one machine in a simulation. */
typedef struct pier_sim_host pier_sim_host;

/** A native handle: a file descriptor on POSIX, or a SOCKET or HANDLE on Windows. */
typedef intptr_t pier_native;

/** The pier_native value that refers to no object. */
#define PIER_NO_NATIVE ((pier_native)(-1))

/** A time in nanoseconds: either a duration, or an instant on the monotonic clock of pier_now(). */
typedef int64_t pier_time;

#define PIER_MICROSECOND INT64_C(1000)    /**< One microsecond as a pier_time. */
#define PIER_MILLISECOND INT64_C(1000000) /**< One millisecond as a pier_time. */
#define PIER_SECOND INT64_C(1000000000)   /**< One second as a pier_time. */

/** An infinite duration, or an instant that the clock never reaches. */
#define PIER_FOREVER INT64_MAX

/** A range of read-only memory, such as one piece of a vectored write. */
typedef struct pier_bytes {
    const void *data; /**< The first byte. It may be NULL if `size` is 0. */
    size_t size;      /**< The size of the range, in bytes. */
} pier_bytes;

/** A range of writable memory, such as one piece of a vectored read. */
typedef struct pier_space {
    void *data;  /**< The first byte. It may be NULL if `size` is 0. */
    size_t size; /**< The size of the range, in bytes. */
} pier_space;

/** The maximum number of pieces in one vectored operation. An operation with more pieces is refused
 * with PIER_LIMIT. */
#define PIER_MAX_PIECES 1048576

/** A custom memory allocator for a loop or a thread pool.
 *
 * pier copies this struct. Both functions are required.
 *
 * pier_post() allocates on the thread that calls it. If other threads post to a loop, the loop's
 * allocator must therefore be thread-safe.
 *
 * The threads of a pool never call the allocator, and use malloc() instead. pier also uses malloc()
 * for paths, for the results of name look-ups and for the tables of the poll back end. */
typedef struct pier_allocator {
    /** Allocates `size` bytes with the same alignment as malloc(), or returns NULL on failure.
     * `size` is never 0. */
    void *(*allocate)(void *context, size_t size);
    /** Frees `memory`, which is never NULL. `size` is the size that was passed to `allocate`. */
    void (*release)(void *context, void *memory, size_t size);
    /** The first argument of both functions. It must stay valid until every allocation has been
     * freed. */
    void *context;
} pier_allocator;

/** Creates an option struct, sets its `size` field, and evaluates to a pointer to the struct.
 *
 * The struct stays valid until the end of the enclosing block. The macro works in C only, because
 * it uses a compound literal:
 *
 *     pier_listen(loop, "::", 8080, PIER_OPTS(pier_tcp_opts, .backlog = 64), &listener);
 *
 * These rules apply to every option struct:
 *
 * - The first field holds the size of the struct, so that later releases can append fields.
 * - A field that is zero selects its default. A NULL pointer in place of the struct selects every
 *   default.
 * - If `size` is less than 4 or more than 4,096 bytes, the call fails with PIER_INVALID.
 * - If a field or flag from a later release is set, the call fails with PIER_UNSUPPORTED. */
#define PIER_OPTS(type, ...) (&(const type){.size = sizeof(type), __VA_ARGS__})

#endif
