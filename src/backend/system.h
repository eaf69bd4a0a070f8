/* The seam's plain calls, a table for each topic. Those marked "blocks" run on pool threads, and
 * the others on the loop's. Each is one step; whatever takes several is the core's. Text and arrays
 * that they return come from malloc. */
#ifndef PIER_BACKEND_SYSTEM_H
#define PIER_BACKEND_SYSTEM_H

#include "backend/backend.h"
#include "base/addr.h"
#include "base/path.h"

#include <pier/dir.h>
#include <pier/fs.h>
#include <pier/process.h>

/* Who makes a call, and where a failure's code goes. */
typedef struct pier__caller {
    pier__backend *backend;
    const atomic_bool *cancelled; /* on a pool thread */
    int32_t os_error;
    bool is_brief;      /* as its task: it may end with PIER__TOO_LONG if it can then begin again */
    bool may_wait;      /* for a pipe's other end; else it ends with PIER__NEEDS_PIPE_LANE */
    uint32_t entries;   /* of directories, that it has visited */
    uint32_t paused_ms; /* for a busy file, before it ended with PIER__TOO_LONG */
} pier__caller;

/* Counts an entry of a directory, and returns whether the work is too long for its thread. */
static inline bool pier__is_one_entry_too_many(pier__caller *caller)
{
    return caller->is_brief && ++caller->entries > PIER__BRIEF_ENTRIES;
}

typedef struct pier__directory pier__directory;

typedef struct pier__path_at {
    const char *path;
    bool follow;                /* a symbolic link at its end */
    pier__directory *directory; /* if set, `path` is a name in this */
} pier__path_at;

/* A new file that is to be renamed over a regular file. */
typedef struct pier__replacement {
    char *path, *target;
    pier_stat old; /* of the target, with the mode that the new file is to have */
    pier__endpoint file;
    bool is_open;  /* it has been made; this is set after a failure too */
    bool is_exact; /* else it differs from the target in a way that changes nobody's access */
} pier__replacement;

/* The bytes of a file from `start` up to `end`. */
typedef struct pier__extent {
    uint64_t start, end;
} pier__extent;

/* All of these functions block, except `temp_root`. */
typedef struct pier__fs_calls {
    pier__path_syntax syntax;
    bool folds_dots; /* ".." removes the name before it, even if that is a link */
    pier_status (*temp_root)(pier__caller *caller, char **path);

    pier_status (*stat)(pier__caller *caller, pier__path_at path_at, pier_stat *stat);
    pier_status (*change)(pier__caller *caller, pier__path_at path_at, const pier__attributes *to);
    pier_status (*access)(pier__caller *caller, const char *path, uint32_t rights);
    pier_status (*volume)(pier__caller *caller, const char *path, pier_volume *volume);
    pier_status (*real_path)(pier__caller *caller, const char *path, char **real);
    pier_status (*read_link)(pier__caller *caller, const char *path, char **target);

    pier_status (*mkdir)(pier__caller *caller, const char *path, uint32_t mode);
    pier_status (*remove)(pier__caller *caller, pier__path_at path_at, bool is_directory);
    pier_status (*rename)(pier__caller *caller, const char *from, const char *to, bool exclusive);
    pier_status (*link)(pier__caller *caller, const char *existing, const char *path);
    pier_status (*symlink)(pier__caller *caller, const char *target, const char *path);
    pier_status (*sync_directory)(pier__caller *caller, const char *path);

    /* Optional: PIER_DENIED for a directory from which a new name could never be removed.
     * `entry` is a path in it, which may lead to nothing. */
    pier_status (*check_removals)(pier__caller *caller, const char *directory, const char *entry);
    /* Optional: sets `*has` if the directory's own ACL decides the rights of its new files. */
    pier_status (*has_default_acl)(pier__caller *caller, const char *directory, bool *has);
    /* Makes the file, empty and open to read and write, with the target's owner, access rights and
     * attributes. Nobody can open it meanwhile who could not open the target. PIER_DENIED if
     * someone would gain or lose access, or an attribute would be lost. */
    pier_status (*make_replacement)(pier__caller *caller, pier__replacement *replacement);
    /* Optional: as PIER__FILE_OPEN to read or to write, but it opens a pipe too.
     * PIER__NEEDS_PIPE_LANE comes before a pipe is touched. */
    pier_status (*open_any)(pier__caller *caller, pier__open_args *open, pier__endpoint *file);
    /* With `open_any`: reads or writes the next bytes of a file that has no offsets. Both calls
     * wait for as long as it takes, but end soon after a cancel. */
    pier_status (*transfer)(pier__caller *caller, pier__endpoint *file, pier__request_kind kind,
                            pier_bytes piece, size_t *moved);
    /* The first extent from `offset` on that is not a hole. It ends at UINT64_MAX if the system
     * cannot tell, and after a last hole, where it starts at the end of the file. */
    pier_status (*find_data)(pier__caller *caller, pier__endpoint *file, uint64_t offset,
                             pier__extent *data);
    /* Optional: lets what is not written to a file become a hole, if the file system can. */
    pier_status (*allow_holes)(pier__caller *caller, pier__endpoint *file);
    /* Optional: copies up to `size` bytes at `offset` inside the OS. Returns 0 if it cannot. */
    size_t (*copy_range)(pier__endpoint *from, pier__endpoint *to, uint64_t offset, size_t size);

    pier_status (*open_directory)(pier__caller *caller, pier__path_at path_at,
                                  pier__directory **opened);
    /* The name lasts until the next call. It may be "." or ".."; the type is 0 if not known. */
    pier_status (*next_entry)(pier__caller *caller, pier__directory *directory, pier_entry *entry);
    void (*close_directory)(pier__directory *directory);

    /* Optional: sleeps. A system has it if PIER_BUSY often passes there, and is then retried. */
    void (*pause)(uint32_t milliseconds);
} pier__fs_calls;

typedef struct pier__name_calls {
    pier_resolver resolver; /* blocks; a real one may outlast its context, the back end */
    pier_status (*interfaces)(pier__caller *caller, pier_interface **all,
                              size_t *count); /* blocks */
    pier__interface_finder *find_interface;
} pier__name_calls;

typedef struct pier__local_calls {
    bool passes_natives;
    /* These three block. A connect gives PIER__AGAIN while the backlog is full. */
    pier_status (*listen)(pier__caller *caller, pier__large_endpoint *listener, const char *name,
                          uint32_t flags);
    void (*stop_listening)(pier__large_endpoint *listener);
    pier_status (*connect)(pier__caller *caller, pier__endpoint *stream, const char *name,
                           uint32_t flags);
    /* Unless it is `duplex`, the first end reads and the second writes. */
    pier_status (*pair)(pier__caller *caller, pier__endpoint *const ends[2], bool duplex);
} pier__local_calls;

/* What is behind a handle. */
typedef enum pier__handle_kind {
    PIER__KIND_TCP,
    PIER__KIND_LOCAL,
    PIER__KIND_PIPE,
    PIER__KIND_BLOCKING, /* a stream that only blocking calls can serve */
    PIER__KIND_MEMORY,
    PIER__KIND_LAYERED,
    PIER__KIND_FORCE_CLOSED, /* a stream whose socket has been closed under it */
    PIER__KIND_TCP_LISTENER,
    PIER__KIND_LOCAL_LISTENER,
    PIER__KIND_UDP,
    PIER__KIND_FILE,
} pier__handle_kind;

typedef struct pier__handle_info {
    pier__handle_kind kind;
    bool readable, writable;
    bool allows_positioned_writes, allows_appends; /* for a file: where its writes can go */
} pier__handle_info;

/* Those of a terminal's settings that raw mode changes. */
typedef struct pier__terminal_mode {
    uint64_t opaque[4];
    bool is_raw;    /* it neither edits lines nor makes signals of keys */
    bool is_cooked; /* it edits lines and echoes them */
} pier__terminal_mode;

/* For the endpoints of PIER__KIND_BLOCKING streams. */
typedef struct pier__terminal_calls {
    /* PIER_NOT_A_TERMINAL unless it is one. The other calls take only terminals. */
    pier_status (*size)(pier__caller *caller, pier__large_endpoint *stream, uint32_t *columns,
                        uint32_t *rows);
    /* Streams that share a mode get the same id. It stays 0 if raw mode means nothing to one. */
    pier_status (*identify)(pier__caller *caller, pier__large_endpoint *stream, uint64_t *id);
    /* Optional: has job control stop the process for as long as it is in the background. */
    pier_status (*await_foreground)(pier__caller *caller, pier__large_endpoint *stream);

    /* One lock for the process. In the child of a fork it is free, and its first taker gets true.
     */
    bool (*lock)(void);
    void (*unlock)(void);
    /* These need the lock, and change only the settings that raw mode is about. Any thread. */
    pier_status (*make_raw)(pier__caller *caller, pier__large_endpoint *stream,
                            pier__terminal_mode *before);
    /* It leaves alone each setting that somebody has changed from its raw value. */
    pier_status (*restore)(pier__caller *caller, pier__large_endpoint *stream,
                           const pier__terminal_mode *mode);
    /* Gives the usual settings to a terminal that does not edit lines. */
    pier_status (*make_cooked)(pier__caller *caller, pier__large_endpoint *stream);
} pier__terminal_calls;

typedef struct pier__native_calls {
    /* Changes nothing. */
    pier_status (*examine)(pier__caller *caller, pier_native native, pier__handle_info *info);
    /* The endpoint is wide for PIER__KIND_BLOCKING and for listeners. A PIER__KIND_PIPE is one that
     * PIER__FILE_OPEN has opened for reading. */
    pier_status (*adopt)(pier__caller *caller, pier__endpoint *endpoint, pier_native native,
                         pier__handle_info info);
    pier_native (*native_of)(const pier__endpoint *endpoint);
    pier_status (*duplicate_standard)(pier__caller *caller, int which, pier_native *native);
    pier_status (*pipe)(pier__caller *caller, pier_native ends[2]);
    void (*close)(pier_native native);                    /* any thread */
    void (*close_blocking)(pier__large_endpoint *stream); /* any thread */
    /* Optional: tries to end a PIER__BLOCKING_ request that a thread is performing. It may be
     * called again. False: the request is known to go on. */
    bool (*interrupt)(pier__work_request *work, bool is_closing);
    const pier__terminal_calls *terminals;
} pier__native_calls;

typedef struct pier__command {
    const char *program;   /* its absolute path */
    const char *directory; /* may be NULL */
    char **arguments;
    char **environment; /* all of it, sorted by name */
    uint32_t flags;
    pier_redirect redirects[3];
    pier__endpoint *pipes[3]; /* for each PIER_TO_PIPE: zeroed, and open after success */
    const pier_native *extras;
    size_t extra_count;
} pier__command;

typedef struct pier__exit {
    int64_t code;
    int32_t signal;
} pier__exit;

/* Says, on any thread, that a child has ended. */
typedef void pier__exit_callback(pier__large_endpoint *process);

typedef struct pier__process_calls {
    /* How this system finds programs and variables. */
    const char *search_separator, *default_search_path;
    const char *const *endings;     /* of programs' names, then NULL */
    const char *essential_variable; /* which no child can do without, or NULL */
    /* Optional: orders two variables' names, where that is not done by their bytes. */
    int (*compare_names)(const char *one, size_t one_size, const char *other, size_t other_size);

    /* This process's variables, each with its terminator, and then an empty one. */
    pier_status (*environment)(pier__caller *caller, char **block);
    pier_status (*spawn)(pier__caller *caller, pier__large_endpoint *process,
                         const pier__command *command, int64_t *id); /* blocks */
    /* PIER__AGAIN while it runs. */
    pier_status (*outcome)(pier__caller *caller, pier__large_endpoint *process, pier__exit *exit);
    /* Optional: whether PIER__WAIT_EVENT cannot wait for this child. Then a notice is set instead,
     * which is called once. NULL withdraws it, and returns false if it has been called already. */
    bool (*needs_exit_callback)(const pier__large_endpoint *process);
    bool (*set_exit_callback)(pier__large_endpoint *process, pier__exit_callback *callback);
    pier_status (*kill)(pier__caller *caller, pier__large_endpoint *process, int signal, bool tree);
    void (*release)(pier__large_endpoint *process);
} pier__process_calls;

/* A set of signals has signal N in bit N - 1. */
typedef struct pier__trap_calls {
    pier_status (*open)(pier__caller *caller, pier__large_endpoint *trap, uint64_t signals);
    uint64_t (*take)(pier__large_endpoint *trap); /* those that have come since the last call */
    void (*close)(pier__large_endpoint *trap);
} pier__trap_calls;

/* Such a failure says nothing about what was asked, so it must never pass for an answer. */
static inline bool pier__is_shortage(pier_status status)
{
    return status == PIER_NO_MEMORY || status == PIER_NO_DESCRIPTORS;
}

static inline uint64_t pier__signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

typedef struct pier__system {
    const pier__fs_calls *fs;
    const pier__name_calls *names;
    const pier__local_calls *local;
    const pier__native_calls *natives;
    const pier__process_calls *processes;
    const pier__trap_calls *traps;
    const struct pier__watch_calls *watches; /* see watch_calls.h; NULL if it cannot notify */
    /* Fills `into` with up to 256 random bytes. It does not block, and any thread may call it. */
    pier_status (*random)(pier__caller *caller, void *into, size_t size);
} pier__system;

static inline const pier__system *pier__system_of(const pier__caller *caller)
{
    return caller->backend->type->system;
}

static inline const pier__fs_calls *pier__fs(const pier__caller *caller)
{
    return pier__system_of(caller)->fs;
}

/* For work of many steps to poll. */
static inline bool pier__is_cancelled(const pier__caller *caller)
{
    return atomic_load(caller->cancelled);
}

#endif
