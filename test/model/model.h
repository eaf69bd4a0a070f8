/* The model: what one seed has done to a loop so far, and so what the contract allows next.
 *
 * Each topic has actions, which make calls at random, and checks, which see every result. A check
 * knows only what a user could: the calls that were made, and the callbacks that have come.
 *
 * No expression rolls twice, since compilers differ in their order of evaluation. */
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

/* The first member of each topic's own record. It lasts until the seed ends. */
typedef struct handle {
    handle_kind kind;
    handle_state state;
    unsigned number;
    size_t pending; /* operations whose callbacks have yet to return */
    operation *closer;
} handle;

/* What an operation keeps its order with, on its handle. */
typedef enum op_queue { NO_QUEUE, INPUT, OUTPUT, FILE_QUERY, FILE_CHANGE } op_queue;

typedef struct operation_type {
    const char *name;
    /* Sees the result, and updates the model. */
    void (*check)(operation *op, const pier_result *result);
    /* Whether the history allows a failure that is no cancel, deadline or close. May be NULL. */
    bool (*allows)(const operation *op, pier_status status);
    op_queue op_queue;
    bool has_no_id;
    bool self_completing; /* it completes whatever the program does next */
    bool waits;           /* it is a wait, or takes input outside the INPUT lane */
} operation_type;

typedef enum operation_state { STARTING, REFUSED, PENDING, DONE } operation_state;

/* It lasts until the seed ends, so that a callback too many can be named. */
struct operation {
    const operation_type *type;
    operation_state state;
    unsigned number;
    pier_op id;
    handle *on; /* whose close has to wait for it; may be NULL */
    operation *older;
    pier_status status; /* once it is done */

    bool is_cancelled, is_background;
    bool was_late;      /* for an earlier deadline */
    bool began_overdue; /* it was given a deadline that had passed as soon as it had started */
    pier_time deadline;

    uint8_t *memory; /* lent to pier; spoilt and freed in the callback */
    size_t size;
    uint64_t offset;
    void *subject; /* this and `detail` are the topic's own */
    void *detail;
};

/* FREE_REQUESTED: a callback has freed the loop, which may or may not have taken effect. */
typedef enum loop_state { LIVE, FREE_REQUESTED, FREEING, FREED } loop_state;

extern struct model {
    pier_loop *loop;
    loop_state state;
    bool is_simulated;
    uint32_t faults;         /* PIER_SIM_ values */
    const char *path_prefix; /* a number after it names a file */
    pier_time tick;          /* about as long as a quick operation takes */

    bool in_loop, in_callback;
    handle *focus; /* what the running callback is about, or NULL */
    handle *handles[MAX_HANDLES];
    size_t handle_count;
    operation *pending[MAX_PENDING]; /* in the order started */
    size_t pending_count;
    operation *newest;
} model;

/* A deadline or a timer that no seed lives to see. */
#define FAR_FUTURE (1000000 * PIER_SECOND)

typedef struct action {
    void (*act)(void);
    unsigned weight;
} action;

typedef struct topic {
    const action *actions;
    size_t count;
    /* Starts what it takes to bring one handle of the topic's to an orderly close. May be NULL. */
    void (*wind_down)(handle *each);
    /* Checks what can only be known once the loop is gone, and forgets the seed. May be NULL. */
    void (*final_check)(void);
} topic;

extern const topic operation_topic, work_topic, stream_topic, read_topic, write_topic, tcp_topic,
    udp_topic, file_topic;

/* prng.c */
void seed_prng(uint64_t seed);
uint32_t random_int(uint32_t limit);
bool one_in(uint32_t odds);
/* From 1 to `most`, and as often small as large. */
size_t random_size(size_t most);
/* A few ticks at most. */
pier_time random_delay(void);
void fill_from(uint64_t key, uint8_t *into, size_t size);
/* Cuts memory into pieces, some of them empty. Returns how many. */
enum { MAX_CUTS = 6 };
size_t random_pieces(const uint8_t *memory, size_t size, pier_bytes pieces[MAX_CUTS]);

/* operations.c */
void *zeroed(size_t size);
operation *new_operation(const operation_type *type, handle *on);
/* Gives an operation `size` random bytes. */
uint8_t *attach_buffer(operation *op, size_t size);
void on_result(void *user, const pier_result *result);
/* Enters what a start function returned, and says whether a callback is now owed. `allowed_refusal`
 * is a refusal that the topic allows, beside those of a close. */
bool started(operation *op, pier_op id, pier_status allowed_refusal);
/* The same for a call that makes a handle at once. */
bool created(const char *what, pier_status status);
void cancel(operation *op);
bool may_be_interrupted(const operation *op);
/* The oldest pending operation in a lane of a handle, or NULL. */
operation *first_pending(const handle *on, op_queue which);
bool is_overtaking(const operation *op, op_queue which);
void check_counters(void);
bool is_foreground_pending(void);
bool is_self_completing_pending(void);
void free_records(void);

/* handles.c */
void *new_handle(handle_kind kind, size_t size);
/* Whether a new handle would leave no more than `most` of its kind in use. */
bool has_room_for(handle_kind kind, size_t most);
/* One that may be passed to pier now, or NULL. Now and then it is closing already. */
void *pick_handle(handle_kind kind);
operation *new_close(handle *closed);
void close_started(operation *op, pier_status status);
void mark_closed(handle *closed);

/* work.c */
void start_post(void);
/* Starts a timer that stops the loop, however it ends. */
void start_stop_timer(void);
/* Returns one that never fires. */
operation *start_endless_timer(void);

/* files.c */
enum { SOURCE_SIZE = 200000 };
/* Writes the file that pier_send_file() sends. */
void make_source(void);
const uint8_t *source_bytes(void);
/* NULL if it is not open. */
pier_file *pick_source(handle **record);
bool is_disk_fault(pier_status status);

/* driver.c */
/* Acts from inside a callback. */
void act_in_callback(void);
void stop_loop(void);
/* These play one seed. The second returns the digest. */
void run_real_seed(uint64_t seed, const char *path_prefix);
uint64_t run_simulated_seed(uint64_t seed);

#endif
