/* The state that all handles share, and the order in which a handle closes.
 *
 * Each operation retains its handle until the operation's callback has returned. A close therefore
 * has these steps, all on the loop's thread:
 *
 * - The handle is marked as `closing`, and refuses new operations.
 * - The pending operations are aborted, or are left to finish, and their callbacks run.
 * - When `use_count` is 0, the type's `close` closes the OS's object.
 * - pier__handle_finish_close() frees the handle, and then runs the close callback. */
#ifndef PIER_LOOP_HANDLE_H
#define PIER_LOOP_HANDLE_H

#include "base/list.h"
#include "loop/subject.h"

#include <pier/op.h>

typedef struct pier__handle pier__handle;

/* The functions that all handles of one kind share. */
typedef struct pier__handle_type {
    /* Optional: makes the pending operations complete with PIER_CLOSED, in order. It may be called
     * more than once. */
    void (*abort)(pier__handle *handle);
    /* Starts the request that closes the OS's object. When that request completes, the type must
     * call pier__handle_finish_close(). */
    void (*close)(pier__handle *handle);
    /* Frees the handle's memory, immediately before the close callback runs. */
    void (*free)(pier__handle *handle);
    /* Optional: in the child of a fork(), closes the child's copies of the handle's file
     * descriptors. */
    void (*close_after_fork)(pier__handle *handle);
    /* Only for handles that can become internal: returns the time, in nanoseconds, for which an
     * inner operation on the handle may continue while the loop is being freed. */
    pier_time (*grace_period)(const pier__handle *handle);
    /* Optional: closes the handle for the scope that owns it, if that takes more than
     * pier__handle_close(). `has_failed` is true if the scope's work was not completed. */
    void (*close_for_owner)(pier__handle *handle, bool has_failed, pier_cb *cb, void *user);
    /* Optional: for a closed handle that is kept, frees everything but the handle's own memory, and
     * leaves a handle on which every public function is safe. */
    void (*retire)(pier__handle *handle);
    /* True if other handles depend on `free`, so that it must not be postponed. */
    bool cannot_be_kept;
    /* The kind that a listing shows. It never changes, and docs/diagnostics.md lists it. */
    const char *name;
    /* Optional: says what the handle stands for. The handle may be closing. */
    void (*describe)(pier__handle *handle, pier__subject *subject);
    /* True if the handles are in the loop's `handle_slab`. Otherwise see pier__closing_link. */
    bool is_in_slab;
} pier__handle_type;

/* The first member of a handle's extension, which is optional state that is allocated separately. A
 * handle has no room for another pointer. So the pointer to the extension replaces the pointer to
 * the type, and the extension stores the pointer to the type. */
typedef struct pier__handle_extension {
    const pier__handle_type *type;
} pier__handle_extension;

/* The first member of every public handle. A parameter `void *handle` points to any of them. */
struct pier__handle {
    union {
        const pier__handle_type *type;     /* if `is_extended` is false */
        pier__handle_extension *extension; /* if `is_extended` is true */
    };
    pier_loop *loop;
    union {
        pier__link link; /* while the handle is open: in `open_handles`, or with its owner */
        struct {         /* while the handle is closing: the close callback */
            pier_cb *cb;
            void *user;
        };
    };
    /* The number of operations and other users that have retained the handle. */
    uint32_t use_count;
    bool closing : 1;
    /* An internal handle is owned by another handle. The application cannot use it, and it is not
     * in the loop's `open_handles`. */
    bool is_internal : 1;
    bool is_extended : 1;
    /* The handle's memory is kept after the close, until pier__handle_free_kept(). */
    bool is_kept : 1;
    /* The close has ended. This stays set in a handle that is kept, and in a free slot of the slab.
     */
    bool is_closed : 1;
    /* pier uses or closes the handle for its own work, so the close callback is pier's. */
    bool is_inner : 1;
    /* A scope closes the handle, and is the `user` of the close callback. */
    bool is_closed_by_owner : 1;
    /* The remaining fields are for the use of the handle's type. They are in this struct because
     * they fit in its padding. */
    bool is_start_deferred : 1;
    uint8_t kind; /* a pier__handle_kind */
    int16_t failure;
};

/* A closing handle has no use of its `link`. A listing finds a closing stream in the slab. Every
 * other handle has this link directly after its pier__handle. */
typedef struct pier__closing_link {
    pier__link link; /* in the loop's `closing_handles` */
} pier__closing_link;

#define PIER__CHECK_CLOSING_LINK(type, member)                                                     \
    _Static_assert(offsetof(type, member) == sizeof(pier__handle), "it must follow the handle")

/* A position in a list of handles. While the cursor is in the loop's `handle_cursors`, it moves on
 * if its next handle leaves the list. */
typedef struct pier__handle_cursor {
    pier__link link;
    const pier__list *list;
    pier__link *next; /* NULL at the end */
} pier__handle_cursor;

static inline const pier__handle_type *pier__handle_type_of(const pier__handle *handle)
{
    return handle->is_extended ? handle->extension->type : handle->type;
}

/* Registers an initialised handle with its loop. From then on, the application must close the
 * handle. If the handle is still open when the loop is freed, the loop closes it. */
void pier__handle_open(pier__handle *handle);

/* Takes a new handle, which may be NULL. If `status` is PIER_OK, opens the handle and returns it.
 * Otherwise frees the handle without closing anything, and returns NULL. */
void *pier__handle_open_or_free(void *handle, pier_status status);

/* Reverses pier__handle_open(), without closing or freeing the handle. The handle must have no
 * operations. */
void pier__handle_unregister(pier__handle *handle);

/* Like pier__handle_unregister(), for a handle that becomes internal. The handle keeps its age. */
void pier__handle_unlist(pier__handle *handle);

/* Removes an open handle from the loop's `open_handles`, or from its owner. */
void pier__handle_leave_list(pier__handle *handle);

/* Starts to close a handle, but lets its pending operations finish normally. `cb` may be NULL.
 *
 * Fails with the status of pier__handle_refusal() if the handle is closing or internal. If the loop
 * is inherited, calls pier__handle_close_inherited() and returns PIER_FORKED. `cb` runs only if
 * this function returns PIER_OK. */
pier_status pier__handle_close_when_idle(pier__handle *handle, pier_cb *cb, void *user);

/* Starts to close a handle as pier__handle_close_when_idle() does, and also aborts its pending
 * operations. Returns PIER_INVALID if `handle` is NULL. */
pier_status pier__handle_close(void *handle, pier_cb *cb, void *user);

/* Replaces a close in the child of a fork(). It calls the type's `close_after_fork`, unregisters
 * the handle and marks it as closing. The handle is not freed, and no callback runs. */
void pier__handle_close_inherited(pier__handle *handle);

/* Calls the type's `abort`, if there is one and the handle is in use. It does not start a close. */
void pier__handle_abort(pier__handle *handle);
/* Frees a closing handle, and then runs its close callback. Because it runs a callback, call it
 * only from a request's `on_complete`, and never directly from the type's `close`. */
void pier__handle_finish_close(pier__handle *handle);

/* In the close callback of a handle that `is_kept`, returns that handle. In any other close
 * callback, returns NULL. */
pier__handle *pier__handle_kept_by(const pier_result *result);

/* Frees a closed handle that was kept. */
void pier__handle_free_kept(pier__handle *handle);

/* The `free` function for a handle that is in pooled memory. */
void pier__handle_free_pooled(pier__handle *handle);

/* Returns the status with which a closing or internal handle refuses an operation or a close. */
static inline pier_status pier__handle_refusal(const pier__handle *handle)
{
    return handle->is_internal ? PIER_INVALID : PIER_CLOSED;
}

/* Returns whether the type's `close` has been called, so that the OS's object may be gone. */
static inline bool pier__handle_is_released(const pier__handle *handle)
{
    return handle->closing && handle->use_count == 0;
}

/* Delays the type's `close` until the matching pier__handle_release(). */
static inline void pier__handle_retain(pier__handle *handle)
{
    handle->use_count++;
}

/* Reverses pier__handle_retain(). If the handle is closing and this was its last user, calls the
 * type's `close`. */
static inline void pier__handle_release(pier__handle *handle)
{
    if (--handle->use_count == 0 && handle->closing)
        pier__handle_type_of(handle)->close(handle);
}

#endif
