/* The back-end interface: the requests that a back end performs, and the table of functions that it
 * implements. system.h has the rest of the interface, which is the synchronous system calls.
 *
 * The interface is completion-based, like IOCP and io_uring. The life of a request is as follows:
 *
 * - The portable code fills in a request and passes it to `submit`. The request is then in flight.
 *   The portable code owns the request's memory, and keeps the request and its arguments valid
 *   until the request completes.
 * - The back end makes one attempt, stores the result in the request, and returns the request
 *   exactly once, from `reap` or `reap_early`. This holds for a cancelled request too.
 * - A successful attempt may transfer fewer bytes than were asked for, or none. The portable code
 *   then submits another request.
 * - If the attempt would block the thread, the result is PIER__WOULD_BLOCK. The portable code then
 *   passes the request to the thread pool, and a pool thread calls `perform`.
 *
 * Queues, deadlines, retries and the order of closing belong to the portable code, so they are the
 * same on every platform. A back end never calls the application's code. The one exception is
 * the simulator, which also runs jobs and steps its loops (see `drives_loops`).
 *
 * Everything here runs on the loop's thread, unless its comment names another thread. */
#ifndef PIER_BACKEND_BACKEND_H
#define PIER_BACKEND_BACKEND_H

#include "backend/control.h"
#include "backend/file_args.h"
#include "base/fair_queue.h"
#include "buf/buf.h"

#include <stdatomic.h>

/* An endpoint is a back end's state for one socket, pipe or file, such as its file descriptor. The
 * portable code allocates and zeroes the endpoint, and only the back end interprets its contents.
 *
 * An endpoint never moves in memory while it is open, with one exception: a socket or a pipe may
 * move, even to another loop, before its first request and after PIER__LET_GO. */
typedef struct pier__endpoint {
    uint64_t opaque[2];
} pier__endpoint;

/* An endpoint with more space. Everything except a plain stream or a file has a large endpoint: for
 * example a listener, a UDP socket, a process or a signal trap. */
typedef struct pier__large_endpoint {
    pier__endpoint endpoint;
    uint64_t more_opaque[16];
} pier__large_endpoint;

/* What a request asks the back end to do. The comments name fields of pier__request, or of the
 * larger struct that begins with the request. A request that transfers data stores the number of
 * bytes that it transferred in `bytes`. */
typedef enum pier__request_kind {
    /* The first group of kinds is for sockets and pipes. An endpoint has at most one input request
     * and one output request in flight at a time. The portable code may lower the `size` of an
     * input request that is in flight. The back end may use either the old or the new size. */

    /* Accepts one connection. The request is a pier__tcp_request, and the endpoint is large. */
    PIER__ACCEPT,
    /* Reads up to `size` bytes into `data`. The result is PIER_END at the end of the stream. */
    PIER__READ,
    /* Like PIER__READ, but the back end allocates a pooled buffer for the bytes. If `bytes` is not
     * 0, the back end sets `data` to that pier_buf, and the submitter owns the buffer. */
    PIER__RECEIVE,
    /* Like PIER__RECEIVE, but also receives file descriptors. If `bytes` is not 0, the back end
     * sets `data` to a pier__descriptor_message in pooled memory, which holds the buffer. */
    PIER__RECEIVE_NATIVES,
    /* Connects a TCP socket to `peer`. The request is a pier__tcp_request. */
    PIER__CONNECT,
    /* Sends from the array of pier_bytes at `data`, which has `size` elements. */
    PIER__SEND,
    /* Sends the bytes and file descriptors of the pier__descriptor_message at `data`. */
    PIER__SEND_NATIVES,
    /* Shuts down the sending side (a half-close). */
    PIER__SHUTDOWN,
    /* Closes the endpoint, which has no other request in flight. This request cannot fail. */
    PIER__CLOSE,

    /* In the next group, for UDP sockets and readiness waits, the request is a
     * pier__large_request. */

    /* Receives one datagram into `into`, and describes it in the pier_datagram at `data`. */
    PIER__READ_FROM,
    /* Receives up to `size` datagrams into pooled buffers, and describes them in the array of
     * pier_datagram at `data`. The submitter owns the buffers. */
    PIER__RECEIVE_FROM,
    /* Sends from the array of pier_datagram at `data`, which has `size` elements. */
    PIER__SEND_TO,
    /* Waits until the native handle is ready for any of `events`, and then sets `events` to the
     * events that occurred, which may include others. The wait is level-triggered. `cancel` gives
     * the request its result at once, and may be called again before the request is reaped. */
    PIER__WAIT_READY,

    /* Waits until a process may have exited, a trap may have caught a signal, or a queue of file
     * events may have events. The request consumes nothing: the portable code finds out what
     * happened with a call from system.h or watch_calls.h. */
    PIER__WAIT_EVENT,

    /* In the next group, for files, the request is a pier__work_request. The back end may complete
     * the request itself, or return it with PIER__WOULD_BLOCK. A piece is a pier_bytes. */

    /* Sends up to `size` bytes of `file`, from `offset`, to the endpoint's socket, as sendfile()
     * does. The result is PIER_UNSUPPORTED if the back end cannot do so. */
    PIER__SEND_FILE,
    /* Opens the file that the pier__open_args at `data` describes, into the request's endpoint. */
    PIER__FILE_OPEN,
    /* Reads from `offset` into the array of `size` pieces at `data`. The result is PIER_END at the
     * end of the file. */
    PIER__FILE_READ,
    /* Writes at `offset` from the array of `size` pieces at `data`. */
    PIER__FILE_WRITE,
    /* Appends from the single piece at `data`. */
    PIER__FILE_APPEND,
    /* Stores the file's metadata in the pier_stat at `data`. */
    PIER__FILE_STAT,
    /* Applies the pier__attributes at `data` to the file. */
    PIER__FILE_SET_ATTRIBUTES,
    /* Sets the file's size to `offset` bytes. */
    PIER__FILE_TRUNCATE,
    /* Flushes the file's data and metadata to the disk, as fsync() does. */
    PIER__FILE_SYNC,
    /* Flushes the file's data to the disk, as fdatasync() does. */
    PIER__FILE_SYNC_DATA,
    /* Makes one attempt to lock the file, which has no lock, in the PIER_LOCK_ mode `size`. The
     * result is PIER_BUSY if another open file has a conflicting lock. */
    PIER__FILE_LOCK,
    /* Releases the file's lock, even if another process has a copy of the native handle. */
    PIER__FILE_UNLOCK,
    /* Closes the file. */
    PIER__FILE_CLOSE,

    /* In the last group too, the request is a pier__work_request. The transfer or the work always
     * needs a pool thread, so the back end only decides when to return the request with
     * PIER__WOULD_BLOCK. For example, the reactor first waits until the file descriptor is
     * ready. */

    /* Reads about `size` bytes from a PIER__KIND_BLOCKING stream into `data`, which has space for
     * PIER__BUF_MAX bytes. */
    PIER__BLOCKING_READ,
    /* Writes up to `size` bytes from `data` to a PIER__KIND_BLOCKING stream. */
    PIER__BLOCKING_WRITE,
    /* Runs a function of the portable code, through the work request's own `perform`. The back
     * end's `perform` is not involved, and the endpoint may be NULL. */
    PIER__WORK,
} pier__request_kind;

/* Internal statuses, which the application never sees. They are positive, so they differ from every
 * public status. */
enum {
    /* The request cannot complete without blocking, so a pool thread must perform it. */
    PIER__WOULD_BLOCK = 1,
    /* There is no result yet, and the portable code must try again. */
    PIER__AGAIN = 2,
    /* Brief work has found that it would take too long. The pool performs the work again, in
     * PIER__LONG_LANE. */
    PIER__TOO_LONG = 3,
    /* The work would have to wait for another process, such as the other end of a pipe. The
     * pool performs the work again, in PIER__PIPE_LANE. */
    PIER__NEEDS_PIPE_LANE = 4,
};

/* The maximum number of pieces in one request. The value is Linux's IOV_MAX, and also the most that
 * Wine accepts. No piece of a request is empty. */
enum { PIER__MAX_REQUEST_PIECES = 1024 };

/* One attempt at I/O by a back end. One operation may take many requests, and one request may serve
 * many operations, as when queued writes are sent together. */
typedef struct pier__request pier__request;
struct pier__request {
    /* The back end may use this space from `submit` until it returns the request. An OVERLAPPED
     * fits in the space. */
    uint64_t scratch[4];
    /* The portable code sets this function, and calls it when the request has completed. A back end
     * never calls it. */
    void (*on_complete)(pier__request *request);
    /* The result is `status`, `os_error` and `bytes`, which the back end sets. `bytes` is valid
     * even if `status` is a failure. */
    union {
        struct {
            int32_t os_error;
            uint32_t bytes;
        };
        /* Until the request has a result, the back end may keep its own state in this field and in
         * `status`. */
        void *backend_data;
    };
    int16_t status;
    /* Only the portable code changes this flag. */
    bool in_flight : 1;
    /* The portable code sets this flag before it calls `cancel`, if no operation wants the input.
     * `cancel` then must not check whether input has arrived. */
    bool is_input_unwanted : 1;
    /* The arguments, which the submitter sets. `kind` is a pier__request_kind, and determines the
     * meaning of `size` and `data`. */
    uint8_t kind;
    uint32_t size;
    union {
        void *data;
        const void *source; /* `data`, for a request that only reads that memory */
    };
};

/* Returns a list link that occupies the start of the request's `scratch`. The code that currently
 * holds an in-flight request may use the link to keep the request in a list. */
static inline pier__link *pier__link_of_request(pier__request *request)
{
    return (pier__link *)request->scratch;
}

/* The reverse of pier__link_of_request(). Returns NULL for NULL. */
static inline pier__request *pier__request_of_link(pier__link *link)
{
    return link ? PIER__CONTAINER_OF(link, pier__request, scratch) : NULL;
}

static inline void pier__request_set_status(pier__request *request, pier_status status,
                                            int32_t os_error)
{
    request->status = (int16_t)status;
    request->os_error = os_error;
}

/* Returns the request's fairness class. `reap` must serve the classes in rotation, as
 * base/fair_queue.h explains. */
static inline pier__fairness_class pier__class_of(const pier__request *request)
{
    if (request->kind == PIER__READ_FROM || request->kind == PIER__RECEIVE_FROM ||
        request->kind == PIER__SEND_TO)
        return PIER__DATAGRAMS;
    return request->kind == PIER__ACCEPT ? PIER__ACCEPTS : PIER__ORDINARY;
}

/* The request for PIER__ACCEPT and PIER__CONNECT. */
typedef struct pier__tcp_request {
    pier__request request;
    /* For a connect: the address to connect to. */
    pier_addr peer;
    /* For an accept: a zeroed endpoint, which the back end opens as the new connection if the
     * request succeeds. */
    pier__endpoint *accepted;
    /* Space for the back end's use. Two socket addresses fit in it. */
    uint64_t scratch[12];
} pier__tcp_request;

/* The request for datagrams and for readiness waits. */
typedef struct pier__large_request {
    pier__request request;
    /* For PIER__READ_FROM: the memory that receives the datagram. */
    pier_space into;
    /* A result: the number of datagrams that were received or sent. It is valid even if `status` is
     * a failure. */
    uint32_t count;
    /* For PIER__WAIT_READY: the events to wait for, and afterwards the events that occurred. */
    uint32_t events;
    /* Space for the back end's use. */
    uint64_t scratch[4];
} pier__large_request;

/* A back end may deliver a GRO packet (generic receive offload) in place of a datagram, if the
 * socket was adopted or has had a PIER__RECEIVE_FROM for more than one datagram. A GRO packet holds
 * several datagrams. Each has the size that is in the `reserved` field of the pier_datagram, except
 * that the last may be shorter.
 *
 * Counting from its first GRO packet, one request delivers at most this many pier_datagram
 * elements. */
enum { PIER__MAX_GRO_PACKETS = 8 };

/* A descriptor message: bytes together with the file descriptors that are passed with them over a
 * Unix domain socket. */
typedef struct pier__descriptor_message {
    pier_bytes piece;  /* for a send: the bytes */
    pier_buf *buf;     /* for a receive: the bytes */
    bool is_truncated; /* for a receive: some descriptors were lost for lack of space */
    size_t count;
    pier_native natives[];
} pier__descriptor_message;

/* The lanes of the thread pool. A lane is a queue for one kind of work. The pool reserves threads
 * for every lane, so work that hangs in one lane never delays work in another lane. The portable
 * code chooses the lane. The order of the constants matters, because lanes are compared.
 *
 * Work in the first three lanes is brief: it must occupy its thread only for a short time, so that
 * small calls do not queue behind large ones. The size of some work is known only after the work
 * has begun. If brief work finds that it would exceed one of the PIER__BRIEF_ limits below, or
 * would have to keep waiting for a busy file, it stops with PIER__TOO_LONG. The pool then performs
 * the work again in PIER__LONG_LANE, where there are no such limits. So the work must stop at a
 * point from which it can restart or resume. */
typedef enum pier__lane {
    /* Calls that do a small, bounded amount of work, such as a stat or a read. */
    PIER__SHORT_LANE,
    /* Calls that wait for the disk to write: syncs, truncations, large writes and replacements. */
    PIER__SYNC_LANE,
    /* Work whose size is not known in advance, such as a copy, a tree removal or a scan. */
    PIER__SLOW_LANE,
    /* Work that has stopped with PIER__TOO_LONG in one of the first three lanes. */
    PIER__LONG_LANE,
    /* Work that has stopped with PIER__NEEDS_PIPE_LANE. Work in this lane may wait for another
     * process. */
    PIER__PIPE_LANE,
    /* Spawns of child processes. */
    PIER__SPAWN_LANE,
    /* The application's jobs. */
    PIER__JOB_LANE,
    /* Calls that may never return: name look-ups, and the reads and writes of blocking streams. */
    PIER__UNBOUNDED_LANE,
    /* The work that a layer's handshake pauses for, which may also never return. */
    PIER__HANDSHAKE_LANE,
    PIER__LANE_COUNT,
} pier__lane;

/* Returns whether work in `lane` can be abandoned. The loop does not wait for abandoned work, so
 * the pool thread may still be running the work after the loop has been freed. */
static inline bool pier__can_be_abandoned(pier__lane lane)
{
    return lane >= PIER__UNBOUNDED_LANE;
}

/* The limits of brief work: the most bytes that it may copy, the most bytes of file contents that
 * it may free (by removing or truncating a file), and the most directory entries that it may visit.
 * Each of these amounts takes a few milliseconds. */
enum {
    PIER__BRIEF_COPY_BYTES = 4 * 1024 * 1024,
    PIER__BRIEF_FREE_BYTES = 32 * 1024 * 1024,
    PIER__BRIEF_ENTRIES = 1024,
};

/* A request that may need a pool thread. The portable code sets all of the fields that follow
 * `request`, and a back end only reads them. */
typedef struct pier__work_request {
    pier__request request;
    pier__endpoint *endpoint;
    uint64_t offset;            /* a position in a file, in bytes */
    const pier__endpoint *file; /* the file that PIER__SEND_FILE sends */

    struct pier__backend *backend;
    /* The function that the pool thread calls. Except for PIER__WORK, it calls the back end's
     * `perform`. */
    void (*perform)(struct pier__work_request *work);
    /* The loop's thread sets this flag to cancel the work. Work that waits or takes many steps
     * checks the flag, and stops with PIER_CANCELLED. */
    atomic_bool cancelled;
    /* A pier__lane. */
    uint8_t lane;
    /* The back end has returned the request with PIER__WOULD_BLOCK, and the request has been passed
     * to the pool. */
    bool is_offloaded;
    /* A pool thread is performing the work in one of the first three lanes. Only then may the work
     * stop with PIER__TOO_LONG. */
    bool is_brief;
} pier__work_request;

typedef enum pier__loop_state {
    PIER__LOOP_IDLE,
    PIER__LOOP_RUNNING,
    PIER__LOOP_FREE_REQUESTED, /* running, and a callback has called pier_loop_free() */
    PIER__LOOP_FREEING,        /* running its last callbacks; no new operation can start */
    PIER__LOOP_INHERITED,      /* copied into a child by fork(); the loop does nothing */
} pier__loop_state;

/* The part of a loop's state that says who is running the loop. A back end uses this struct only if
 * its type has `drives_loops`. */
typedef struct pier__run_state {
    pier__loop_state state;
    bool is_embedded; /* another event loop calls pier_loop_step() */
    bool is_parked;   /* the other event loop is waiting, and this loop needs no step yet */
    void *owner;      /* not NULL if pier created the loop itself, for a group */
} pier__run_state;

/* One loop's instance of a back end. This struct is the first member of each back end's own state.
 * The loop sets the fields up to `may_fall_back` before it calls `create`. */
typedef struct pier__backend {
    const struct pier__backend_type *type;
    /* The loop's buffer pool, which the back end receives into. */
    pier__buffers *buffers;
    pier_loop *loop;
    pier__run_state *run;
    const char *name;   /* the type's name, unless the back end has fallen back to another */
    bool may_fall_back; /* the application chose "auto", and not this back end by name */

    /* The following fields are zero unless `create` sets them. */

    /* Identifies a simulated host. Loops with the same value can use each other's endpoints. */
    void *machine;
    /* PIER__SEND_FILE is faster than copying, and reports an exact count when it is cancelled. */
    bool prefers_send_file;
    /* The OS's file notifications miss changes, so a watch should scan. */
    bool prefers_scans;
    /* The back end supports PIER__SHARE_LISTENER. */
    bool shares_listeners;
} pier__backend;

/* The table that defines a back end. Every function is required, unless its comment says otherwise.
 * `name` is the name by which pier_loop_opts or PIER_BACKEND selects the back end. */
typedef struct pier__backend_type {
    const char *name;
    /* The size in bytes of the back end's state, which the loop allocates and zeroes. */
    size_t size;
    /* The synchronous system calls that go with this back end. See system.h. */
    const struct pier__system *system;
    /* The back end can be chosen by its name or by "auto", but is never the default. */
    bool is_opt_in;
    /* The back end steps its loops itself, as the simulator does, so a group starts no threads. */
    bool drives_loops;
    /* The number of CPU cores that the back end presents, or 0 for the number on this machine. */
    uint8_t cores;

    /* Only pier__virtual_backend has these two functions.
     *
     * - `is_required_by` returns true if no other back end can satisfy `opts`.
     * - `prepare_sibling` changes `opts` so that they create another loop alongside the loop of
     *   `backend`. If there can be no such loop, it returns the reason. */
    bool (*is_required_by)(const pier_loop_opts *opts);
    pier_status (*prepare_sibling)(const pier__backend *backend, pier_loop_opts *opts);

    /* Initialises the back end's state. If `create` fails, it must release what it has acquired,
     * because `destroy` is not called. The loop may then try the next back end. */
    pier_status (*create)(pier__backend *backend, const pier_loop_opts *opts);
    /* Releases the back end's resources when the loop is freed. The loop then frees the state. */
    void (*destroy)(pier__backend *backend);
    /* Optional. Runs in the child of a fork(). It closes the child's copies of the back end's own
     * file descriptors, and changes `backend->type` to a type that does nothing. If this function
     * is NULL, the loop continues to work in the child. */
    void (*after_fork)(pier__backend *backend);
    /* Returns the time on the back end's monotonic clock, in nanoseconds. Pool threads call this
     * function too. */
    pier_time (*now)(const pier__backend *backend);
    /* Performs a control on `endpoint`, and returns its status. On failure it sets
     * `call->os_error`. */
    pier_status (*control)(pier__backend *backend, pier__endpoint *endpoint, pier__control *call);

    /* Starts a request. On entry `status` is PIER_OK, and `os_error` and `bytes` are 0. `submit`
     * cannot fail: an error becomes the request's result. The back end must attempt a send either
     * here or in the next `flush`. It may postpone the attempt of any other request until
     * `reap`. */
    void (*submit)(pier__backend *backend, pier__endpoint *endpoint, pier__request *request);
    /* Optional, for a back end that passes requests to the OS in batches. The loop calls this
     * function at the end of each turn. */
    void (*flush)(pier__backend *backend);
    /* Makes an in-flight request complete soon. The request is still returned by `reap`, and its
     * result is as follows:
     *
     * - If the request already has a result, that result stands.
     * - If input has arrived for the request, the request completes with that input, unless
     *   `is_input_unwanted` is set. So input that arrived in time is never reported as a timeout.
     * - If a send may have transmitted more than `bytes` bytes, the result is PIER_ABORTED.
     * - Otherwise the result is PIER_CANCELLED. */
    void (*cancel)(pier__backend *backend, pier__endpoint *endpoint, pier__request *request);
    /* Collects events from the OS. If there is nothing to reap, `wait` may sleep until `now`
     * reaches `until`, or until `wake` is called. If `until` is 0, it must not sleep. It may always
     * return early. */
    void (*wait)(pier__backend *backend, pier_time until);
    /* Returns the next request that has a result, or NULL if there is none. `reap` never sleeps. It
     * is separate from `wait` so that the loop can limit how much input one turn receives. */
    pier__request *(*reap)(pier__backend *backend);
    /* If the PIER__SEND_TO `request` already has a result, gives up the request ahead of the order
     * of `reap` and returns true. Otherwise returns false, and the request stays in flight. This
     * lets a UDP socket's send queue keep up with the callbacks that fill it. */
    bool (*reap_early)(pier__backend *backend, pier__endpoint *endpoint, pier__request *request);

    /* For embedding. Stores in `*waitable` a native handle that another event loop can wait on. The
     * function may be called more than once. */
    pier_status (*get_waitable)(pier__backend *backend, pier_native *waitable);
    /* For embedding. From this call until the next `wait`, the waitable handle must be signalled
     * whenever a `wait` with this `until` would have returned. */
    void (*park)(pier__backend *backend, pier_time until);

    /* Makes the `wait` that is in progress return. If no `wait` is in progress, the next one
     * returns without sleeping. Any thread may call this function. */
    void (*wake)(pier__backend *backend);
    /* Performs a work request with blocking calls, and stores the result in the request. Any thread
     * may call this function, and several threads may do so at once.
     *
     * The usual caller is a pool thread, for a request that `reap` returned with PIER__WOULD_BLOCK.
     * Work that is already on a pool thread, such as a copy, also calls it directly with file
     * requests that were never submitted. For PIER__BLOCKING_READ and PIER__BLOCKING_WRITE,
     * `backend` is NULL, because the loop may have been freed. */
    void (*perform)(pier__backend *backend, pier__work_request *work);
} pier__backend_type;

/* The back ends of this build, with the fastest first and NULL at the end. Each platform defines
 * this array. */
extern const pier__backend_type *const pier__backend_types[];

/* The back end that does not use the OS (the simulator), or NULL if the build has none. */
extern const pier__backend_type *const pier__virtual_backend;

/* Converts the `until` of a wait to a timeout in milliseconds. The timeout is rounded up, so that
 * the wait does not end before `until`. */
static inline int32_t pier__milliseconds_until(const pier__backend *backend, pier_time until)
{
    pier_time left = until > 0 ? until - backend->type->now(backend) : 0;
    int64_t rounded_up = left > 0 ? (left - 1) / PIER_MILLISECOND + 1 : 0;
    return rounded_up < INT32_MAX ? (int32_t)rounded_up : INT32_MAX;
}

#endif
