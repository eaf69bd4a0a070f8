/* The synchronous half of the back-end interface: one table of system calls for each topic.
 * backend.h has the asynchronous half. These rules hold for every table:
 *
 * - A function whose comment says that it blocks runs on a pool thread, and several threads may be
 *   in such functions at once. Every other function runs on the loop's thread, unless its comment
 *   says otherwise.
 * - A function is one step for the portable code, such as removing one name, however many OS calls
 *   that takes. A job of several steps, such as removing a tree, is in the portable code.
 * - A function that fails returns a pier_status, and stores the OS's error code in
 *   `caller->os_error`.
 * - A string or an array that a function returns is allocated with malloc(), and the caller frees
 *   it.
 * - An entry that is marked as optional may be NULL. */
#ifndef PIER_BACKEND_SYSTEM_H
#define PIER_BACKEND_SYSTEM_H

#include "backend/fs_calls.h"
#include "backend/local_calls.h"
#include "backend/process_calls.h"
#include "base/addr.h"

/* Name resolution and network interfaces. */
typedef struct pier__name_calls {
    /* The resolver's functions block. Their context is the back end. A look-up in the OS's resolver
     * may still be running after the back end has been freed, so it must not use the context. */
    pier_resolver resolver;
    /* Lists the addresses of the network interfaces. This function blocks. */
    pier_status (*interfaces)(pier__caller *caller, pier_interface **all, size_t *count);
    pier__interface_finder *find_interface;
    /* Optional, for a resolver that has aliases. Looks up the canonical name of `name`, with the
     * statuses of a pier_resolver. This function blocks. */
    pier_status (*canonical)(const char *name, char canonical[PIER_NAME_SIZE]);
} pier__name_calls;

/* The kind of object that underlies a handle. */
typedef enum pier__handle_kind {
    PIER__KIND_TCP,
    PIER__KIND_LOCAL,
    PIER__KIND_PIPE,
    PIER__KIND_BLOCKING, /* a stream that can only be used with blocking calls */
    PIER__KIND_MEMORY,
    PIER__KIND_LAYERED,
    PIER__KIND_PTY,          /* the input or the output of a child's pseudo-terminal */
    PIER__KIND_FORCE_CLOSED, /* a stream whose socket pier has closed or handed over */
    PIER__KIND_TCP_LISTENER,
    PIER__KIND_LOCAL_LISTENER,
    PIER__KIND_UDP,
    PIER__KIND_FILE,
} pier__handle_kind;

/* What `examine` has found out about a native handle. */
typedef struct pier__handle_info {
    pier__handle_kind kind;
    bool readable, writable;
    bool allows_positioned_writes, allows_appends; /* for a file: which writes it supports */
} pier__handle_info;

/* The modes that pier can put a terminal in. Each changes its own settings. */
typedef enum pier__mode { PIER__RAW_MODE, PIER__BINARY_MODE, PIER__MODE_COUNT } pier__mode;

/* The saved values of the terminal settings that one mode changes. */
typedef struct pier__terminal_settings {
    uint64_t opaque[4];
    bool
        is_in_mode; /* for raw mode: the terminal neither edits lines nor turns keys into signals */
    bool is_usual;  /* for raw mode: the terminal edits lines and echoes them */
} pier__terminal_settings;

/* The calls for one mode. Except for `identify`, their caller must hold the terminal lock, and may
 * be on any thread. */
typedef struct pier__mode_calls {
    /* Stores a number in `*id` that is the same for all streams that share the mode's settings. If
     * the mode does not apply to the stream, `*id` stays 0. */
    pier_status (*identify)(pier__caller *caller, pier__large_endpoint *stream, uint64_t *id);
    /* Saves the current settings in `*before`, and then sets the mode. */
    pier_status (*enter)(pier__caller *caller, pier__large_endpoint *stream,
                         pier__terminal_settings *before);
    /* Restores the settings that `enter` saved. If other code has changed a setting since then,
     * that setting stays as it is. */
    pier_status (*restore)(pier__caller *caller, pier__large_endpoint *stream,
                           const pier__terminal_settings *saved);
    /* If the terminal is in the mode, gives it the usual settings. */
    pier_status (*make_usual)(pier__caller *caller, pier__large_endpoint *stream);
} pier__mode_calls;

/* Terminal calls. `stream` is the endpoint of a PIER__KIND_BLOCKING stream. */
typedef struct pier__terminal_calls {
    /* Reads the terminal's size. Fails with PIER_NOT_A_TERMINAL if the stream is not a terminal.
     * The other functions of this table are called only for terminals. */
    pier_status (*size)(pier__caller *caller, pier__large_endpoint *stream, uint32_t *columns,
                        uint32_t *rows);
    /* Optional. If the process is a background job of this terminal, lets job control stop the
     * process until it is in the foreground. */
    pier_status (*await_foreground)(pier__caller *caller, pier__large_endpoint *stream);

    /* Acquire and release one process-wide lock. In the child of a fork() the lock is free, and the
     * first call of `lock` there returns true. Every other call returns false. */
    bool (*lock)(void);
    void (*unlock)(void);
    pier__mode_calls modes[PIER__MODE_COUNT];
} pier__terminal_calls;

/* Calls on native handles: the file descriptors and Windows handles that pier exchanges with other
 * code. */
typedef struct pier__native_calls {
    /* Finds out what kind of object `native` is. The function does not change the object. */
    pier_status (*examine)(pier__caller *caller, pier_native native, pier__handle_info *info);
    /* Opens `endpoint` on `native`. On success, the endpoint owns the native handle. The endpoint
     * is large for PIER__KIND_BLOCKING and for listeners. If the kind is PIER__KIND_PIPE, `native`
     * is a pipe that PIER__FILE_OPEN has opened for reading. */
    pier_status (*adopt)(pier__caller *caller, pier__endpoint *endpoint, pier_native native,
                         pier__handle_info info);
    /* Returns the endpoint's native handle, which the endpoint continues to own. */
    pier_native (*native_of)(const pier__endpoint *endpoint);
    /* Duplicates standard input (0), standard output (1) or standard error (2). */
    pier_status (*duplicate_standard)(pier__caller *caller, int which, pier_native *native);
    /* Creates a pipe. `ends[0]` is the read end, and `ends[1]` is the write end. */
    pier_status (*pipe)(pier__caller *caller, pier_native ends[2]);
    /* Closes a native handle. Any thread may call this function. */
    void (*close)(pier_native native);
    /* Closes the endpoint of a PIER__KIND_BLOCKING stream. Any thread may call this function. */
    void (*close_blocking)(pier__large_endpoint *stream);
    /* Makes `close_blocking` leave the stream's native handle open. */
    void (*forget_blocking)(pier__large_endpoint *stream);
    /* Optional. Freeing the last loop may end the OS's support for sockets, or a simulation, which
     * closes them all. These two functions count one more user of the back end's `machine`, and one
     * fewer. */
    bool (*retain_sockets)(void *machine);
    void (*release_sockets)(void *machine);
    /* Only if endpoints have no native handle: closes an endpoint after PIER__LET_GO. */
    void (*close_endpoint)(void *machine, pier__endpoint *endpoint);
    /* Optional. Does the work of pier_activation_take(). */
    pier_status (*take_activated)(const char *name, pier_native *native);
    /* Optional. Tries to interrupt a PIER__BLOCKING_READ or PIER__BLOCKING_WRITE that a pool thread
     * is performing. `is_closing` is true if the stream is being closed. The function may be called
     * repeatedly for one request. It returns false if it knows that the call will not be
     * interrupted. */
    bool (*interrupt)(pier__work_request *work, bool is_closing);
    const pier__terminal_calls *terminals;
} pier__native_calls;

/* Signal traps. A set of signals is a bit mask in which bit N - 1 stands for signal N. `open`
 * starts to catch `signals`, and `close` stops. PIER__WAIT_EVENT on the endpoint waits for a
 * signal. */
typedef struct pier__trap_calls {
    pier_status (*open)(pier__caller *caller, pier__large_endpoint *trap, uint64_t signals);
    /* Returns the set of signals that have arrived since the last call. */
    uint64_t (*take)(pier__large_endpoint *trap);
    void (*close)(pier__large_endpoint *trap);
} pier__trap_calls;

/* Returns whether `status` reports a shortage of memory or of file descriptors. A shortage says
 * nothing about the object of the call, so it must never be taken for a result such as "the file
 * does not exist". */
static inline bool pier__is_shortage(pier_status status)
{
    return status == PIER_NO_MEMORY || status == PIER_NO_DESCRIPTORS;
}

static inline uint64_t pier__signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

/* All of a back end's tables of system calls. */
typedef struct pier__system {
    const pier__fs_calls *fs;
    const pier__name_calls *names;
    const pier__native_calls *natives;
    /* Each of the next four is NULL if the system lacks the feature. The program then gets
     * PIER_UNSUPPORTED, except that a watch scans instead. */
    const pier__local_calls *local;
    const pier__process_calls *processes;
    const pier__trap_calls *traps;
    const struct pier__watch_calls *watches; /* see watch_calls.h */
    /* Fills `into` with `size` random bytes, where `size` is at most 256. The function does not
     * block, and any thread may call it. */
    pier_status (*random)(pier__caller *caller, void *into, size_t size);
    /* Returns the number of nanoseconds since 1970. Any thread may call this function. */
    int64_t (*wall_time)(const pier__backend *backend);
} pier__system;

static inline const pier__system *pier__system_of(const pier__caller *caller)
{
    return caller->backend->type->system;
}

static inline const pier__fs_calls *pier__fs(const pier__caller *caller)
{
    return pier__system_of(caller)->fs;
}

/* Returns whether the work has been cancelled. Work that takes many steps calls this between the
 * steps. It is only for a caller on a pool thread. */
static inline bool pier__is_cancelled(const pier__caller *caller)
{
    return atomic_load(caller->cancelled);
}

#endif
