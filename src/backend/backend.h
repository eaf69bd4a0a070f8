/* The seam between the core and a back end.
 *
 * A back end makes one attempt at a request and hands it back exactly once, through `reap`. The
 * attempt may be short, even empty; the core then asks again. Queues, deadlines, retries and close
 * order are the core's. A back end never calls user code. system.h has the rest of the seam: the
 * plain calls that need no waiting, or only a thread. */
#ifndef PIER_BACKEND_BACKEND_H
#define PIER_BACKEND_BACKEND_H

#include "base/fair_queue.h"
#include "buf/buf.h"

#include <pier/file.h>
#include <pier/tcp.h>
#include <pier/udp.h>

#include <stdatomic.h>

/* A back end's state for one socket or file. Zeroed by the core. It never moves while open, but
 * for a TCP socket that has had no request, which may move even to another loop. */
typedef struct pier__endpoint {
    uint64_t opaque[2];
} pier__endpoint;

/* The same with more room, for all that is not a plain stream or a file. */
typedef struct pier__large_endpoint {
    pier__endpoint endpoint;
    uint64_t more_opaque[16];
} pier__large_endpoint;

typedef enum pier__request_kind {
    /* On a socket or a pipe. At most one for input and one for output is out at a time. The `size`
       of input may be lowered while it is out, which a back end is free to miss. */
    PIER__ACCEPT,          /* a pier__tcp_request, on a wide endpoint */
    PIER__READ,            /* up to `size` bytes into `data`; PIER_END at the end */
    PIER__RECEIVE,         /* the same into a pooled buffer, left in `data` if `bytes` is not 0 */
    PIER__RECEIVE_NATIVES, /* the same, but `data` is a pooled pier__descriptor_message that has the
                              buffer */
    PIER__CONNECT,         /* a pier__tcp_request */
    PIER__SEND,            /* the `size` pier_bytes at `data` */
    PIER__SEND_NATIVES,    /* the pier__descriptor_message at `data` */
    PIER__SHUTDOWN,        /* of the sending side */
    PIER__CLOSE,           /* with nothing else out; cannot fail */

    /* These are a pier__large_request. */
    PIER__READ_FROM,    /* one datagram into `into`, described in the pier_datagram at `data` */
    PIER__RECEIVE_FROM, /* up to `size` into pooled buffers, described in those at `data` */
    PIER__SEND_TO,      /* the `size` pier_datagram at `data` */
    PIER__WAIT_READY,   /* waits for `events`, and leaves there those that came */

    PIER__WAIT_EVENT, /* waits until a process, a trap or a queue of file events may have news */

    /* These are a pier__work_request, and may come back as PIER__WOULD_BLOCK. */
    PIER__SEND_FILE,   /* `size` bytes at `offset` of `file`; PIER_UNSUPPORTED if it cannot */
    PIER__FILE_OPEN,   /* the pier__open_args at `data`, into the task's endpoint */
    PIER__FILE_READ,   /* into the `size` pieces at `data`, from `offset`; PIER_END at the end */
    PIER__FILE_WRITE,  /* from the `size` pieces at `data`, at `offset` */
    PIER__FILE_APPEND, /* from the one piece at `data` */
    PIER__FILE_STAT,   /* into the pier_stat at `data` */
    PIER__FILE_SET_ATTRIBUTES, /* to the pier__attributes at `data` */
    PIER__FILE_TRUNCATE,       /* to `offset` bytes */
    PIER__FILE_SYNC,
    PIER__FILE_SYNC_DATA,
    PIER__FILE_CLOSE,

    /* So are these, but the back end only decides when it comes back as PIER__WOULD_BLOCK. */
    PIER__BLOCKING_READ,  /* about `size` bytes into `data`, which has room for PIER__BUF_MAX */
    PIER__BLOCKING_WRITE, /* up to `size` bytes from `data` */
    PIER__WORK,           /* which the core performs itself */
} pier__request_kind;

/* Statuses that never leave the library. */
enum {
    PIER__WOULD_BLOCK = 1, /* it cannot be done without blocking: call `perform` on a thread */
    PIER__AGAIN = 2,       /* nothing yet: ask again */
    PIER__TOO_LONG = 3,    /* a task that `is_brief` has found that it is not: perform it again */
    PIER__NEEDS_PIPE_LANE =
        4, /* a task would wait for another process: perform it in the pipes' lane */
};

/* The most pieces in a request: Linux's IOV_MAX, and what Wine takes. None is empty. */
enum { PIER__MAX_REQUEST_PIECES = 1024 };

typedef struct pier__request pier__request;
struct pier__request {
    /* The back end's, from submit until reap; an OVERLAPPED fits. */
    uint64_t scratch[4];
    /* The core's. */
    void (*on_complete)(pier__request *request);
    /* The answer. `bytes` counts even when `status` is a failure. */
    union {
        struct {
            int32_t os_error;
            uint32_t bytes;
        };
        void *spare; /* this and `status` are the back end's, until it has an answer */
    };
    int16_t status;
    bool in_flight : 1;         /* the core's */
    bool is_input_unwanted : 1; /* for `cancel`: nobody wants its input, so do not look for any */
    /* The question, and its arguments as the kind describes them. */
    uint8_t kind;
    uint32_t size;
    union {
        void *data;
        const void *source; /* the same, where it is only read */
    };
};

/* Whoever holds a request that is in flight can put it on a list, by the start of its scratch. */
static inline pier__link *pier__link_of_request(pier__request *request)
{
    return (pier__link *)request->scratch;
}

static inline void pier__request_set_status(pier__request *request, pier_status status,
                                            int32_t os_error)
{
    request->status = (int16_t)status;
    request->os_error = os_error;
}

/* A back end hands finished requests back by these classes, in rotation. */
static inline pier__fairness_class pier__class_of(const pier__request *request)
{
    if (request->kind == PIER__READ_FROM || request->kind == PIER__RECEIVE_FROM ||
        request->kind == PIER__SEND_TO)
        return PIER__DATAGRAMS;
    return request->kind == PIER__ACCEPT ? PIER__ACCEPTS : PIER__ORDINARY;
}

typedef struct pier__tcp_request {
    pier__request request;
    pier_addr peer;           /* connect: where to */
    pier__endpoint *accepted; /* accept: zeroed, and open if the request succeeds */
    uint64_t scratch[12];     /* the back end's: two socket addresses fit */
} pier__tcp_request;

typedef struct pier__large_request {
    pier__request request;
    pier_space into;
    uint32_t count; /* the answer: how many datagrams; it counts even when `status` is a failure */
    uint32_t events;
    uint64_t scratch[4]; /* the back end's */
} pier__large_request;

/* Once a socket has been adopted or had a PIER__RECEIVE_FROM for more than one, a datagram that it
 * receives may be a bundle of several, each of `reserved` bytes but for the last. A request then
 * brings no more than this many from the first bundle on. */
enum { PIER__MAX_GRO_PACKETS = 8 };

/* Bytes with descriptors. */
typedef struct pier__descriptor_message {
    pier_bytes piece;  /* to send */
    pier_buf *buf;     /* received */
    bool is_cut_short; /* there was no room for some of the descriptors that came */
    size_t count;
    pier_native natives[];
} pier__descriptor_message;

/* The pool keeps threads for each of these, so that work in one never holds up another. */
typedef enum pier__lane {
    PIER__FILE_LANE, /* calls that do a small, bounded amount of work */
    PIER__SYNC_LANE, /* what waits for the disk to write: syncs, truncations and large writes */
    PIER__SLOW_LANE, /* work whose size is not known yet */
    PIER__LONG_LANE, /* what has been PIER__TOO_LONG for the first three */
    PIER__PIPE_LANE, /* what has been PIER__NEEDS_PIPE_LANE */
    PIER__SPAWN_LANE,
    PIER__JOB_LANE,
    PIER__WAITING_LANE,   /* calls that may never return, and can be abandoned */
    PIER__HANDSHAKE_LANE, /* likewise, for layers */
    PIER__LANE_COUNT,
} pier__lane;

static inline bool pier__can_be_abandoned(pier__lane lane)
{
    return lane >= PIER__WAITING_LANE;
}

/* Brief work copies, frees and visits no more than this. Each takes some milliseconds. */
enum {
    PIER__BRIEF_COPY_BYTES = 4 * 1024 * 1024,
    PIER__BRIEF_FREE_BYTES = 32 * 1024 * 1024,
    PIER__BRIEF_ENTRIES = 1024,
};

/* A request that may need a pool thread. */
typedef struct pier__work_request {
    pier__request request;
    pier__endpoint *endpoint;
    uint64_t offset;            /* in a file */
    const pier__endpoint *file; /* the file that PIER__SEND_FILE sends */

    struct pier__backend *backend;
    void (*perform)(struct pier__work_request *work); /* what a pool thread calls */
    atomic_bool cancelled;
    uint8_t lane;
    bool is_pooled; /* it has left the back end for the pool */
    bool is_brief;  /* its thread is one for short work, so it may end with PIER__TOO_LONG */
} pier__work_request;

typedef struct pier__open_args {
    const char *path;
    const char *beneath; /* if set, `path` is one or more names joined by "/", none "." or "..", and
                            perhaps a last "/" */
    uint32_t flags, mode;
    pier_stat stat;     /* the answer */
    uint64_t room;      /* an answer of `open_any`, or 0: what the file takes on its disk */
    bool takes_streams; /* a pipe is opened too, without waiting for its other end */
    bool is_stream;     /* the answer, if so: it has no offsets, or its reads may wait for ever */
} pier__open_args;

/* One change of a file's metadata. */
typedef struct pier__attributes {
    enum { PIER__SET_MODE, PIER__SET_OWNER, PIER__SET_TIMES } which;
    uint32_t mode, owner, group;
    int64_t accessed, modified;
} pier__attributes;

/* Once a connection with keep-alive has been silent for its time, the OS sends this many probes,
 * this many seconds apart, before it gives the peer up. Before Windows 10 version 1703 the count
 * cannot be set, and is this one. */
enum { PIER__KEEP_ALIVE_PROBES = 10, PIER__KEEP_ALIVE_INTERVAL = 1 };

/* What is done to a socket at once, on the loop's thread. Each comment names the fields of
 * pier__control that the kind uses. */
typedef enum pier__control_kind {
    PIER__OPEN_TCP,            /* for the family of `addr` */
    PIER__OPEN_UDP,            /* for the family of `addr`, with `shares_port` */
    PIER__OPEN_READINESS_WAIT, /* prepares a large endpoint for PIER__WAIT_READY on `native` */
    PIER__SET_IPV6_ONLY,       /* to `is_ipv6_only` */
    PIER__BIND,                /* to `addr` */
    PIER__LISTEN,              /* on `addr`, with `backlog` */
    PIER__SHARE_LISTENER,      /* opens the endpoint as another loop's reference to `listener` */
    PIER__SET_PEER,            /* connects a UDP socket to `addr`, and keeps its `local_port` */
    PIER__SET_OPTION,          /* sets the pier_tcp_option `option` to `value` */
    PIER__GET_OPTION,          /* reads that option into `value` */
    PIER__RESET_OPTIONS,  /* clears the options that delay output or change what a close does */
    PIER__SET_UDP_OPTION, /* sets the pier_udp_option `option` to `value`; `addr` has the family */
    PIER__GET_UDP_OPTION, /* reads that option into `value` */
    PIER__JOIN_GROUP,     /* joins the multicast group `addr` on `via`, for `source` */
    PIER__LEAVE_GROUP,    /* leaves it, with the same fields */
    PIER__MULTICAST_VIA,  /* sends multicast through `via`; `addr` has the family */
    PIER__GET_LOCAL,      /* reads the socket's address into `addr` */
    PIER__GET_PEER,       /* reads the peer's address into `addr` */
    PIER__GET_UNSENT,     /* reads `unsent`, or fails if the system does not report it */
    PIER__TAKE_FAILURE,   /* fails with a connection error that no request has reported yet */
    PIER__RESET_ON_CLOSE, /* makes the close reset the connection */
    PIER__DETACH,  /* forgets an endpoint that has no request in flight, and leaves it open */
    PIER__DISCARD, /* closes a socket or a pipe that has no request in flight */
} pier__control_kind;

typedef struct pier__control {
    pier__control_kind kind;
    uint32_t option;
    int32_t value; /* of `option` */
    pier_addr addr;
    bool shares_port, is_ipv6_only;
    uint16_t local_port;
    int32_t backlog;
    const pier_interface *via; /* may be NULL */
    const pier_addr *source;   /* may be NULL */
    pier__endpoint *listener;
    pier_native native;
    int32_t unsent;   /* a result: the bytes that the peer has not acknowledged */
    int32_t os_error; /* a result, after a failure */
} pier__control;

typedef enum pier__loop_state {
    PIER__LOOP_IDLE,
    PIER__LOOP_RUNNING,
    PIER__LOOP_FREE_REQUESTED, /* running, and a callback has called pier_loop_free() */
    PIER__LOOP_FREEING,        /* delivering its last callbacks; nothing new can start */
    PIER__LOOP_INHERITED,      /* copied into a child by fork(), so it does nothing */
} pier__loop_state;

/* The part of a loop that says who is running it. Only a back end that `drives_loops` uses this. */
typedef struct pier__run_state {
    pier__loop_state state;
    bool is_embedded; /* another event loop calls pier_loop_step() */
    bool is_parked;   /* that event loop is waiting, and has no reason yet to step this one */
    void *owner;      /* not NULL if pier made the loop itself, for a group */
} pier__run_state;

/* The first member of each back end's own state. */
typedef struct pier__backend {
    const struct pier__backend_type *type;
    pier__buffers *buffers;
    pier_loop *loop;
    pier__run_state *run;
    const char *name;   /* the type's name, unless the back end has fallen back on another */
    bool may_fall_back; /* the program did not ask for this back end by name */
    /* `create` sets these. */
    bool prefers_send_file; /* PIER__SEND_FILE is faster than copying, and its cancel is exact */
    bool prefers_scans;     /* the system's file notifications miss changes */
    bool shares_listeners;  /* PIER__SHARE_LISTENER works */
} pier__backend;

typedef struct pier__backend_type {
    const char *name;
    size_t size; /* of its state, which the loop allocates and zeroes */
    const struct pier__system *system;
    bool is_opt_in;    /* it is chosen by its name or by "auto", but not by default */
    bool drives_loops; /* it steps its loops itself, so the loops of a group need no threads */
    uint8_t cores;     /* the number of cores that it presents, or 0 for this machine's */

    /* These two are only for pier__virtual_backend. `is_required_by` returns whether the options
     * can be met by this back end alone. `prepare_sibling` sets those options so that they create
     * another loop beside this one, or returns why there can be none. */
    bool (*is_required_by)(const pier_loop_opts *opts);
    pier_status (*prepare_sibling)(const pier__backend *backend, pier_loop_opts *opts);

    pier_status (*create)(pier__backend *backend, const pier_loop_opts *opts);
    void (*destroy)(pier__backend *backend);
    /* Optional: in the child of a fork(), closes the child's copies of the back end's own
     * descriptors, and changes its `type` to one that does nothing. Without it the loop goes on. */
    void (*after_fork)(pier__backend *backend);
    pier_time (*now)(const pier__backend *backend);
    pier_status (*control)(pier__backend *backend, pier__endpoint *endpoint, pier__control *call);

    /* Takes a request, whose answer is zeroed. A send leaves now or at the `flush`; the rest may
     * wait for `reap`. */
    void (*submit)(pier__backend *backend, pier__endpoint *endpoint, pier__request *request);
    /* Optional: ends a turn, for a back end that gives the OS its requests in batches. */
    void (*flush)(pier__backend *backend);
    /* Hurries a submitted request back: with PIER_CANCELLED, unless it has a result. Input
     * that has come counts as one, so a deadline never beats what arrived in time. A send of which
     * more than `bytes` may have left comes back with PIER_ABORTED instead. */
    void (*cancel)(pier__backend *backend, pier__endpoint *endpoint, pier__request *request);
    /* Asks the OS for events. With nothing to reap it may sleep until the instant `until` (0: not
     * at all) or a wake, and may return sooner. */
    void (*wait)(pier__backend *backend, pier_time until);
    /* The next request to hand back, or NULL. It never sleeps. */
    pier__request *(*reap)(pier__backend *backend);
    /* Hands a PIER__SEND_TO back out of turn, and returns true, if it has its answer. */
    bool (*reap_early)(pier__backend *backend, pier__endpoint *endpoint, pier__request *request);

    /* For another event loop to wait on. It may be asked for again. */
    pier_status (*get_waitable)(pier__backend *backend, pier_native *waitable);
    /* From now until the next wait, that is signalled if a wait for `until` would have returned. */
    void (*park)(pier__backend *backend, pier_time until);

    /* Ends the wait in progress, or else the next. Any thread. */
    void (*wake)(pier__backend *backend);
    /* Does a request that came back as PIER__WOULD_BLOCK. Any thread. For a blocking read or write,
     * `backend` is NULL, since the loop may be gone. */
    void (*perform)(pier__backend *backend, pier__work_request *work);
} pier__backend_type;

/* The back ends of this build, the fastest first, then NULL. Each platform defines it. */
extern const pier__backend_type *const pier__backend_types[];

/* A back end that does not use the OS, or NULL if the build has none. */
extern const pier__backend_type *const pier__virtual_backend;

/* The time-out for a wait in milliseconds, rounded up so that it does not end before `until`. */
static inline int32_t pier__milliseconds_until(const pier__backend *backend, pier_time until)
{
    pier_time left = until > 0 ? until - backend->type->now(backend) : 0;
    int64_t rounded_up = left > 0 ? (left - 1) / PIER_MILLISECOND + 1 : 0;
    return rounded_up < INT32_MAX ? (int32_t)rounded_up : INT32_MAX;
}

#endif
