/* The model records what one seed has done to a loop so far, and so knows which results the
 * contract allows next.
 *
 * Each topic has actions, which make random calls, and checks, which see every result. A check
 * knows only what an application could know: the calls that were made, and the callbacks that have
 * run.
 *
 * No expression may draw two random numbers, because compilers differ in their order of
 * evaluation. */
#ifndef TEST_MODEL_H
#define TEST_MODEL_H

#include "check.h"
#include "report.h"

#include <pier.h>
#include <string.h>

enum { MAX_HANDLES = 128, MAX_PENDING = 2048 };

typedef struct operation operation;

typedef enum handle_kind { STREAM, LISTENER, UDP_SOCKET, OPEN_FILE } handle_kind;
typedef enum handle_state { OPENING, OPEN, FLUSHING, CLOSING, CLOSED } handle_state;

/* The model of a handle. It is the first member of each topic's own record, and is freed when the
 * seed ends. */
typedef struct handle {
    handle_kind kind;
    handle_state state;
    unsigned number;
    size_t pending; /* operations whose callbacks have not returned yet */
    operation *closer;
    void *real;       /* pier's own handle */
    operation *owner; /* the scope or the task that will close the handle, or NULL */
} handle;

/* The queue of a handle in which an operation waits. Operations in one queue keep their order. */
typedef enum op_queue { NO_QUEUE, INPUT, OUTPUT, FILE_QUERY, FILE_CHANGE } op_queue;

typedef struct operation_type {
    const char *name;
    /* Checks the result, and updates the model. */
    void (*check)(operation *op, const pier_result *result);
    /* Whether the history allows a failure that is not due to a cancel, a deadline or a close. May
     * be NULL. */
    bool (*allows)(const operation *op, pier_status status);
    op_queue op_queue;
    bool has_no_id;
    bool self_completing; /* it completes whatever the application does next */
    bool waits;           /* it is a wait, or it takes input outside the INPUT queue */
    bool is_scope;        /* it is a scope or a task; see scopes.h */
} operation_type;

typedef enum operation_state { STARTING, REFUSED, PENDING, DONE } operation_state;

/* The model of an operation. It is kept until the seed ends, so that a duplicate callback can be
 * identified. */
struct operation {
    const operation_type *type;
    operation_state state;
    unsigned number;
    pier_op id;
    handle *on; /* the handle whose close waits for this operation, or NULL */
    operation *older;
    pier_status status; /* set once the state is DONE */

    operation *scope;   /* the scope or the task of which it is a member, or NULL */
    operation *awaiter; /* the task that awaits it, or NULL */
    bool is_shielded;   /* the awaiter's cancellation and deadline do not apply to it */
    bool is_silent;     /* it is a child task that has no callback */

    bool is_cancelled, is_background;
    bool is_at_risk;       /* a cancel may have reached it, although the model cannot be sure */
    bool was_late;         /* an earlier deadline had passed */
    bool began_overdue;    /* right after its start, it was given a deadline in the past */
    bool began_cancelled;  /* right after its start, it was put in a cancelled scope */
    pier_time deadline;    /* the earliest time that its deadline can have */
    pier_time deadline_by; /* the latest such time */

    uint8_t *memory; /* borrowed by pier; poisoned and freed in the callback */
    size_t size;
    uint64_t offset;
    void *subject; /* each topic has its own use for this and for `detail` */
    void *detail;
};

/* FREE_REQUESTED means that a callback has called pier_loop_free(), which may or may not have taken
 * effect yet. */
typedef enum loop_state { LIVE, FREE_REQUESTED, FREEING, FREED } loop_state;

extern struct model {
    pier_loop *loop;
    loop_state state;
    bool is_simulated;
    uint32_t faults;         /* PIER_SIM_ values */
    const char *path_prefix; /* a file's path is this plus a number */
    pier_time tick;          /* about the duration of a quick operation */

    bool in_loop, in_callback;
    handle *focus; /* the handle that the running callback is about, or NULL */
    handle *handles[MAX_HANDLES];
    size_t handle_count;
    operation *pending[MAX_PENDING]; /* in the order started */
    size_t pending_count;
    operation *newest;
    size_t silent_count; /* at most this many silent children are DONE here, but not yet in pier */
    operation *goal;     /* what pier_loop_run_until() is waiting for, or NULL */
} model;

/* A delay so long that no seed reaches its end. */
#define FAR_FUTURE (1000000 * PIER_SECOND)

typedef struct action {
    void (*act)(void);
    unsigned weight;
} action;

typedef struct topic {
    const action *actions;
    size_t count;
    /* Starts the next step towards an orderly close of one of the topic's handles. May be NULL. */
    void (*wind_down)(handle *each);
    /* Checks what can only be known after the loop is freed, and resets the topic. May be NULL. */
    void (*final_check)(void);
    /* Closes a handle, if it is one of the topic's. May be NULL. */
    void (*close)(handle *each);
} topic;

extern const topic operation_topic, work_topic, stream_topic, read_topic, write_topic, tcp_topic,
    udp_topic, file_topic, scope_topic, ownership_topic, task_topic;

/* prng.c */
void seed_prng(uint64_t seed);
uint32_t random_int(uint32_t limit);
bool one_in(uint32_t odds);
/* Returns a size from 1 to `most`. Small sizes are as likely as large ones. */
size_t random_size(size_t most);
/* Returns a delay of a few ticks at most. */
pier_time random_delay(void);
void fill_from(uint64_t key, uint8_t *into, size_t size);
/* random_pieces() cuts memory into pieces, some of them empty, and returns their number. */
enum { MAX_CUTS = 6 };
size_t random_pieces(const uint8_t *memory, size_t size, pier_bytes pieces[MAX_CUTS]);

/* operations.c */
void *zeroed(size_t size);
operation *new_operation(const operation_type *type, handle *on);
/* Gives an operation a buffer of `size` random bytes. */
uint8_t *attach_buffer(operation *op, size_t size);
void on_result(void *user, const pier_result *result);
/* Checks a result and then acts. It runs in the callback, or in the task that awaited `op`. */
void check_result(operation *op, const pier_result *result);
void mark_done(operation *op, pier_status status);
/* Records what a start function returned, and returns whether a callback is due. `allowed_refusal`
 * is a status that the topic accepts as a refusal, in addition to those that a close causes. */
bool started(operation *op, pier_op id, pier_status allowed_refusal);
/* Like started(), for a call that creates a handle at once. */
bool created(const char *what, pier_status status);
void cancel(operation *op);
/* Returns a random operation, whose id may be stale, or NULL. */
operation *pick_operation(void);
/* Sets a random deadline, or removes the deadline. */
void set_deadline_of(operation *op);
/* Returns the oldest pending operation in one queue of a handle, or NULL. */
operation *first_pending(const handle *on, op_queue which);
bool is_overtaking(const operation *op, op_queue which);
void check_counters(void);
bool is_foreground_pending(void);
bool is_self_completing_pending(void);
void free_records(void);

/* causes.c. These take the enclosing scopes and the awaiting task into account. */
bool may_be_cancelled(const operation *op);
bool is_late(const operation *op);
bool may_be_interrupted(const operation *op);
/* Whether a cancel or a deadline is certain to reach the operation soon, or has done so. */
bool will_be_interrupted(const operation *op);
void mark_cancelled(operation *op);
/* Call this before a move or a new deadline, after which the earlier causes cannot be derived. */
void remember_causes(void);

/* handles.c */
void *new_handle(handle_kind kind, size_t size, void *real);
/* Whether there is room for a new handle, if at most `most` of its kind may be in use. */
bool has_room_for(handle_kind kind, size_t most);
/* Returns a random handle that may be passed to pier, or NULL. Sometimes the handle is already
 * closing. */
void *pick_handle(handle_kind kind);
operation *new_close(handle *closed);
void close_started(operation *op, pier_status status);
void mark_closed(handle *closed);

/* work.c */
void start_post(void);
void start_timer(void);
/* Starts a timer of a type that checks the result itself. */
void start_alarm(const operation_type *type);
/* Starts a timer whose callback stops the loop, whatever its status. */
void start_stop_timer(void);
/* Starts a timer that never fires. */
operation *start_endless_timer(void);

/* files.c */
enum { SOURCE_SIZE = 200000 };
/* Writes the file that pier_send_file() sends. */
void make_source(void);
const uint8_t *source_bytes(void);
/* Returns an open handle of that file, or NULL if it finds none. */
pier_file *pick_source(handle **record);
bool is_disk_fault(pier_status status);

/* run_until.c. Runs the loop until a random operation has completed. */
void run_until_some_operation(void);

/* driver.c */
/* Performs a random action of the topics whose operations a task can await. */
void act_to_await(void);
/* Uses up one of the seed's actions. Returns false if none is left. */
bool spend_action(void);
void close_handle(handle *each);
/* These two surround each call that runs the loop. */
void begin_run(void);
void check_return(int status);
bool was_stopped(void);
/* Performs random actions from inside a callback. */
void act_in_callback(void);
void stop_loop(void);
/* These run one seed. run_simulated_seed() returns the digest of the history. */
void run_real_seed(uint64_t seed, const char *path_prefix);
uint64_t run_simulated_seed(uint64_t seed);

#endif
