/* The model of scopes and tasks. Each is an operation whose `detail` is a scope_model, and whose
 * members are the pending operations that name it as their `scope`. */
#ifndef TEST_MODEL_SCOPES_H
#define TEST_MODEL_SCOPES_H

#include "model.h"

typedef enum task_state {
    NOT_A_TASK,
    NOT_BEGUN,
    RUNNING,
    AWAITING, /* `awaited` is NULL if the await has started nothing */
    WAITING_FOR_ALL,
    WAITING_FOR_FIRST,
    CANCELLING_CHILDREN,
    RETURNED,
} task_state;

typedef struct scope_model {
    pier_scope *real;   /* NULL while the model may not use the pointer */
    bool is_ending;     /* it was closed or finished, or its function has returned */
    bool may_be_ending; /* pier may have closed it */
    bool is_closed;
    pier_status status_at_close;
    bool was_late_at_close;

    task_state state;
    pier_task *task;
    bool is_shielded;
    pier_status returned;
    pier_status cancelled_with; /* the status with which a cancellation first refused an await */
    pier_result last_failure;   /* of an await or a wait */

    operation *awaited;
    pier_op started_id; /* what the awaited start function returned */
    pier_cb *resume;    /* the callback and the pointer that PIER_AWAIT() gave that function */
    void *resume_user;

    /* Since the last wait: the children that have ended, in the order in which the model saw that;
     * whether there has been any child; and why a child could not be started. */
    struct {
        const operation *ended[64];
        size_t ended_count;
        bool has_had_child;
        pier_status refusal;
        bool is_refusal_first; /* no child had ended before that refusal */
    } children;
} scope_model;

static inline scope_model *scope_of(const operation *op)
{
    return op->detail;
}

/* causes.c */
bool has_members(const operation *scope);
/* Whether a task is cancelling its children in a wait, or is about to. */
bool is_draining(const operation *scope);
bool may_be_ending(const operation *scope);
/* Records what may_be_ending() says now, because later calls can hide the cause. */
void remember_endings(void);
/* Whether a cancel or a deadline that explains `status` may have reached the operation. */
bool may_have_reason(const operation *op, pier_status status);
/* Whether a scope or a task will end or continue, whatever the application does next. */
bool must_advance(const operation *scope);

/* scopes.c */
void open_scope(void);
/* Returns a random scope or task that may be passed to pier, or NULL. */
operation *pick_scope(void);
bool has_room_for_scope(const operation_type *type, size_t most);
/* Returns whether the operation was put in a scope that is certainly cancelled. */
bool put_in_some_scope(operation *op);
void note_joined(operation *op, operation *scope);
/* Checks a value of pier_scope_status() that pier computed at `since` or later. */
void check_scope_status(const operation *scope, pier_status status, pier_time since);
void check_scope_end(const operation *scope, const pier_result *result);
/* Makes the calls that are allowed in the close callback of a scope, and then forgets the scope. */
void use_ended_scope(operation *scope, const pier_result *result);
/* Learns what pier has done without a callback. Call it whenever the model gets control back.
 * `completing` is the operation whose callback is beginning, or NULL. */
void catch_up(const operation *completing);
void end_all_scopes(void);

/* ownership.c */
void own_some_handle(operation *scope);
bool owns_a_file(const operation *scope);
void close_owned_handles(const operation *scope);
void find_handles_closed_by_owners(void);

/* tasks.c */
void start_child(operation *parent);
/* Checks a value of pier_task_status() that pier computed at `since` or later. */
void check_task_status(const operation *task, pier_status status, pier_time since);
/* These two surround each call that may suspend a task. */
void suspend(operation *task, task_state state);
void resume(operation *task);

/* awaits.c. The first two return the status of the await. */
pier_status await_operation(operation *task);
pier_status await_close(operation *task);
void offer_to_awaiter(operation *op, pier_op id);
void pass_to_awaiter(operation *op, const pier_result *result);

/* children.c. The first three return the status of the wait. */
pier_status wait_for_all(operation *task);
pier_status wait_for_first(operation *task);
pier_status cancel_children(operation *task);
void note_child_ended(const operation *child);
/* A silent child counts as DONE as soon as it has returned and has no members. */
void end_silent_children(void);
bool may_end_with(const operation *task, pier_status status);

#endif
