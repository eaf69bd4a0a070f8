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

#include "backend/backend.h"
#include "base/addr.h"
#include "base/path.h"

#include <pier/dir.h>
#include <pier/fs.h>
#include <pier/process.h>

/* The context of a system call: who makes the call, what the call may do, and where its error code
 * is stored. */
typedef struct pier__caller {
    pier__backend *backend;
    /* On a pool thread, the work's cancellation flag. It is NULL on the loop's thread. */
    const atomic_bool *cancelled;
    /* Receives the OS's error code when a call fails. */
    int32_t os_error;
    /* The work is brief, as pier__lane defines that word. A call may fail with PIER__TOO_LONG,
     * provided that the work can be run again afterwards. */
    bool is_brief;
    /* The work is in PIER__PIPE_LANE, so a call may wait for the other end of a pipe. If this is
     * false, a call that would have to wait fails with PIER__NEEDS_PIPE_LANE. */
    bool may_wait;
    /* The number of directory entries that the work has visited while it was brief. */
    uint32_t entries;
    /* How long the work had waited for a busy file when it stopped with PIER__TOO_LONG. */
    uint32_t paused_ms;
} pier__caller;

/* Counts one visited directory entry. Returns true if the work is brief and has exceeded
 * PIER__BRIEF_ENTRIES, in which case the work should stop with PIER__TOO_LONG. */
static inline bool pier__exceeds_entry_limit(pier__caller *caller)
{
    return caller->is_brief && ++caller->entries > PIER__BRIEF_ENTRIES;
}

/* An open directory. Only the back end knows what this pointer refers to. */
typedef struct pier__directory pier__directory;

/* A path, or a name in an open directory, as the arguments of openat() give it. */
typedef struct pier__path_at {
    const char *path;
    bool follow;                /* follow a symbolic link at the end of `path` */
    pier__directory *directory; /* if not NULL, `path` is a name in this directory */
} pier__path_at;

/* A new file that will be renamed over a regular file, the target. The caller of `make_replacement`
 * sets `path`, `target` and `old`, and `make_replacement` sets the other fields. */
typedef struct pier__replacement {
    char *path, *target;
    /* The target's metadata, with the mode that the new file must have. */
    pier_stat old;
    pier__endpoint file;
    /* The new file has been created, and `file` is open. This can be true after a failure too. */
    bool is_open;
    /* If this is false, the new file's metadata differs from the target's, but in a way that
     * changes nobody's access. */
    bool is_exact;
} pier__replacement;

/* A range of bytes in a file, from `start` up to but not including `end`. */
typedef struct pier__extent {
    uint64_t start, end;
} pier__extent;

/* The file system calls. All of these functions block, except `temp_root`. */
typedef struct pier__fs_calls {
    pier__path_syntax syntax;
    /* The OS resolves ".." by removing the preceding name from the path, even if that name is a
     * symbolic link. Windows does so. */
    bool folds_dots;
    /* Returns the path of the directory for temporary files. */
    pier_status (*temp_root)(pier__caller *caller, char **path);

    /* These functions read metadata, change metadata, check the PIER_MAY_ `rights`, and read the
     * size of a volume. They correspond to stat(), chmod() and its relatives, access() and
     * statvfs(). */
    pier_status (*stat)(pier__caller *caller, pier__path_at path_at, pier_stat *stat);
    pier_status (*set_attributes)(pier__caller *caller, pier__path_at path_at,
                                  const pier__attributes *to);
    pier_status (*access)(pier__caller *caller, const char *path, uint32_t rights);
    pier_status (*volume)(pier__caller *caller, const char *path, pier_volume *volume);
    /* These functions correspond to realpath() and readlink(). */
    pier_status (*real_path)(pier__caller *caller, const char *path, char **real);
    pier_status (*read_link)(pier__caller *caller, const char *path, char **target);

    /* These functions correspond to the POSIX calls of the same names. An `exclusive` rename fails
     * if `to` exists. */
    pier_status (*mkdir)(pier__caller *caller, const char *path, uint32_t mode);
    pier_status (*remove)(pier__caller *caller, pier__path_at path_at, bool is_directory);
    pier_status (*rename)(pier__caller *caller, const char *from, const char *to, bool exclusive);
    pier_status (*link)(pier__caller *caller, const char *existing, const char *path);
    pier_status (*symlink)(pier__caller *caller, const char *target, const char *path);
    /* Flushes a directory's entries to the disk. */
    pier_status (*sync_directory)(pier__caller *caller, const char *path);

    /* Optional. Fails with PIER_DENIED if a name that is created in `directory` could never be
     * removed again. `entry` is a path in that directory, and does not have to exist. */
    pier_status (*check_removals)(pier__caller *caller, const char *directory, const char *entry);
    /* Optional. Sets `*has` to whether the directory's own ACL determines the access rights of new
     * files in the directory. */
    pier_status (*has_default_acl)(pier__caller *caller, const char *directory, bool *has);
    /* Creates the new file, empty and open for reading and writing, with the target's owner, access
     * rights and attributes. At no moment can the new file be opened by a user who could not open
     * the target. Fails with PIER_DENIED if a user would gain or lose access, or if an attribute
     * would be lost. */
    pier_status (*make_replacement)(pier__caller *caller, pier__replacement *replacement);
    /* Optional. Opens a file for reading or for writing, as PIER__FILE_OPEN does, but also opens a
     * pipe. If the function fails with PIER__NEEDS_PIPE_LANE, it must do so before it has touched
     * the pipe. */
    pier_status (*open_any)(pier__caller *caller, pier__open_args *open, pier__endpoint *file);
    /* Required if `open_any` is present. Reads (PIER__FILE_READ) or writes the next bytes of a file
     * that has no offsets, and stores their number in `*moved`. `open_any` and `transfer` wait for
     * as long as necessary, but return soon after the work is cancelled. */
    pier_status (*transfer)(pier__caller *caller, pier__endpoint *file, pier__request_kind kind,
                            pier_bytes piece, size_t *moved);
    /* Finds the first extent at or after `offset` that is not a hole in a sparse file. If the OS
     * cannot tell where the data ends, `end` is UINT64_MAX. If only a hole remains, `start` is the
     * size of the file and `end` is UINT64_MAX. */
    pier_status (*find_data)(pier__caller *caller, pier__endpoint *file, uint64_t offset,
                             pier__extent *data);
    /* Optional. Makes the file sparse if the file system supports that, so that ranges that are
     * never written become holes. */
    pier_status (*allow_holes)(pier__caller *caller, pier__endpoint *file);
    /* Optional. Copies up to `size` bytes at `offset` inside the OS, as copy_file_range() does.
     * Returns the number of bytes copied, or 0 if it cannot copy them. */
    size_t (*copy_range)(pier__endpoint *from, pier__endpoint *to, uint64_t offset, size_t size);

    /* Opens a directory for listing. The caller closes it with `close_directory`. */
    pier_status (*open_directory)(pier__caller *caller, pier__path_at path_at,
                                  pier__directory **opened);
    /* Reads the next entry, or returns PIER_END. The entry's name belongs to the directory, and
     * stays valid until the next call. The name may be "." or "..". The type is 0 if it is not
     * known. */
    pier_status (*next_entry)(pier__caller *caller, pier__directory *directory, pier_entry *entry);
    void (*close_directory)(pier__directory *directory);

    /* Optional. Sleeps. A system provides this function if PIER_BUSY is often temporary there, as
     * on Windows. The portable code then retries a call that fails with PIER_BUSY. */
    void (*pause)(uint32_t milliseconds);
} pier__fs_calls;

/* Name resolution and network interfaces. */
typedef struct pier__name_calls {
    /* The resolver's functions block. Their context is the back end. A look-up in the OS's resolver
     * may still be running after the back end has been freed, so it must not use the context. */
    pier_resolver resolver;
    /* Lists the addresses of the network interfaces. This function blocks. */
    pier_status (*interfaces)(pier__caller *caller, pier_interface **all, size_t *count);
    pier__interface_finder *find_interface;
} pier__name_calls;

/* Local streams: Unix domain sockets, named pipes and anonymous pipes. `flags` has PIER_LOCAL_
 * flags. */
typedef struct pier__local_calls {
    /* The back end supports PIER__SEND_NATIVES and PIER__RECEIVE_NATIVES on a local socket. */
    bool passes_natives;
    /* These three functions block. `listen` and `connect` open the zeroed endpoint that they are
     * given, and `stop_listening` closes a listener and removes its name. `connect` returns
     * PIER__AGAIN if the listener's backlog is full, and the portable code retries after a
     * pause. */
    pier_status (*listen)(pier__caller *caller, pier__large_endpoint *listener, const char *name,
                          uint32_t flags);
    void (*stop_listening)(pier__large_endpoint *listener);
    pier_status (*connect)(pier__caller *caller, pier__endpoint *stream, const char *name,
                           uint32_t flags);
    /* Opens two endpoints that are connected to each other. If `duplex` is false, the first end can
     * only read and the second end can only write. */
    pier_status (*pair)(pier__caller *caller, pier__endpoint *const ends[2], bool duplex);
} pier__local_calls;

/* The kind of object that underlies a handle. */
typedef enum pier__handle_kind {
    PIER__KIND_TCP,
    PIER__KIND_LOCAL,
    PIER__KIND_PIPE,
    PIER__KIND_BLOCKING, /* a stream that can only be used with blocking calls */
    PIER__KIND_MEMORY,
    PIER__KIND_LAYERED,
    PIER__KIND_FORCE_CLOSED, /* an open stream whose socket pier has already closed */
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

/* The saved values of the terminal settings that raw mode changes. */
typedef struct pier__terminal_mode {
    uint64_t opaque[4];
    bool is_raw;    /* the terminal neither edits lines nor turns keys into signals */
    bool is_cooked; /* the terminal edits lines and echoes them */
} pier__terminal_mode;

/* Terminal calls. `stream` is the endpoint of a PIER__KIND_BLOCKING stream. */
typedef struct pier__terminal_calls {
    /* Reads the terminal's size. Fails with PIER_NOT_A_TERMINAL if the stream is not a terminal.
     * The other functions of this table are called only for terminals. */
    pier_status (*size)(pier__caller *caller, pier__large_endpoint *stream, uint32_t *columns,
                        uint32_t *rows);
    /* Stores a number in `*id` that is the same for all streams that share one terminal mode. If
     * raw mode does not apply to the stream, `*id` stays 0. */
    pier_status (*identify)(pier__caller *caller, pier__large_endpoint *stream, uint64_t *id);
    /* Optional. If the process is a background job of this terminal, lets job control stop the
     * process until it is in the foreground. */
    pier_status (*await_foreground)(pier__caller *caller, pier__large_endpoint *stream);

    /* Acquire and release one process-wide lock. In the child of a fork() the lock is free, and the
     * first call of `lock` there returns true. Every other call returns false. */
    bool (*lock)(void);
    void (*unlock)(void);
    /* The caller of the remaining functions must hold the lock, and may be on any thread. They
     * change only the settings that concern raw mode.
     *
     * `make_raw` saves the current settings in `*before`, and then sets raw mode. */
    pier_status (*make_raw)(pier__caller *caller, pier__large_endpoint *stream,
                            pier__terminal_mode *before);
    /* Restores the settings that `make_raw` saved. If other code has changed a setting from its raw
     * value in the meantime, that setting stays as it is. */
    pier_status (*restore)(pier__caller *caller, pier__large_endpoint *stream,
                           const pier__terminal_mode *mode);
    /* If the terminal does not edit lines, gives it the usual settings for line editing. */
    pier_status (*make_cooked)(pier__caller *caller, pier__large_endpoint *stream);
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
    /* Optional. Tries to interrupt a PIER__BLOCKING_READ or PIER__BLOCKING_WRITE that a pool thread
     * is performing. `is_closing` is true if the stream is being closed. The function may be called
     * repeatedly for one request. It returns false if it knows that the call will not be
     * interrupted. */
    bool (*interrupt)(pier__work_request *work, bool is_closing);
    const pier__terminal_calls *terminals;
} pier__native_calls;

/* Everything that `spawn` needs to start a child process. */
typedef struct pier__command {
    const char *program;   /* the program's absolute path */
    const char *directory; /* the child's working directory, or NULL to inherit it */
    char **arguments;
    char **environment; /* the child's complete environment, sorted by name */
    uint32_t flags;
    pier_redirect redirects[3];
    /* For each PIER_TO_PIPE redirect, a zeroed endpoint. A successful `spawn` opens it as the
     * parent's end of the pipe. */
    pier__endpoint *pipes[3];
    const pier_native *extras;
    size_t extra_count;
} pier__command;

typedef struct pier__exit {
    int64_t code;
    int32_t signal;
} pier__exit;

/* Reports that a child process has exited. It may be called on any thread. */
typedef void pier__exit_callback(pier__large_endpoint *process);

/* Child processes. The back end keeps its state for a child in a large endpoint. */
typedef struct pier__process_calls {
    /* The separator of the directories in PATH, and the search path to use if PATH is not set. */
    const char *search_separator, *default_search_path;
    /* The file name extensions of programs, such as ".exe", with NULL at the end. */
    const char *const *program_extensions;
    /* The name of an environment variable that every child must have, or NULL. */
    const char *essential_variable;
    /* Optional. Compares the names of two environment variables, as strcmp() does. If this is NULL,
     * names are compared byte by byte. */
    int (*compare_names)(const char *one, size_t one_size, const char *other, size_t other_size);

    /* Copies this process's environment into one block. Each variable ends with a zero byte, and an
     * empty string follows the last variable. */
    pier_status (*environment)(pier__caller *caller, char **block);
    /* Starts a child, opens `process` for it, and stores its process id in `*id`. This function
     * blocks. */
    pier_status (*spawn)(pier__caller *caller, pier__large_endpoint *process,
                         const pier__command *command, int64_t *id);
    /* Stores the child's exit status in `*exit`. Returns PIER__AGAIN if the child is still
     * running. */
    pier_status (*get_exit)(pier__caller *caller, pier__large_endpoint *process, pier__exit *exit);
    /* These two functions are optional. `needs_exit_callback` returns true if PIER__WAIT_EVENT
     * cannot wait for this child. The portable code then uses `set_exit_callback` instead, and the
     * callback is called once. A NULL `callback` withdraws the callback, and then
     * `set_exit_callback` returns false if the callback has already been called. */
    bool (*needs_exit_callback)(const pier__large_endpoint *process);
    bool (*set_exit_callback)(pier__large_endpoint *process, pier__exit_callback *callback);
    /* Sends `signal` to the child or, if `tree` is true, to the child and its descendants. */
    pier_status (*kill)(pier__caller *caller, pier__large_endpoint *process, int signal, bool tree);
    /* Releases the back end's state for the child. */
    void (*release)(pier__large_endpoint *process);
} pier__process_calls;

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
