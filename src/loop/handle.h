/* What all handles share: the order of closing. Each operation pins its handle
 * until its callback has run. A closing handle goes back to the OS when the last pin is gone, then
 * its memory is freed, and then the close callback runs. */
#ifndef PIER_LOOP_HANDLE_H
#define PIER_LOOP_HANDLE_H

#include "base/list.h"

#include <pier/op.h>

typedef struct pier__handle pier__handle;

typedef struct pier__handle_type {
    /* Optional: ends the pending operations with PIER_CLOSED, in order. May be called again. */
    void (*abort)(pier__handle *handle);
    /* Starts the request that closes the OS's object. Its completion calls
     * pier__handle_finish_close(). */
    void (*close)(pier__handle *handle);
    void (*free)(pier__handle *handle);
    /* Optional: in the child of a fork(), closes the child's copies of the handle's descriptors. */
    void (*close_after_fork)(pier__handle *handle);
    /* Only for handles that can become internal: returns how long an inner operation on the handle
     * may continue while the loop is being freed. */
    pier_time (*grace_period)(const pier__handle *handle);
} pier__handle_type;

/* The first member of a handle's optional state. A handle has no room for a separate pointer to
 * that state, so the state takes the place of the pointer to the type, and holds that pointer. */
typedef struct pier__handle_extension {
    const pier__handle_type *type;
} pier__handle_extension;

struct pier__handle {
    union {
        const pier__handle_type *type;     /* unless it `is_extended` */
        pier__handle_extension *extension; /* if it `is_extended` */
    };
    pier_loop *loop;
    union {
        pier__link link; /* while it is open: in the loop's `open_handles` */
        struct {         /* while it is closing */
            pier_cb *cb;
            void *user;
        };
    };
    uint32_t use_count;
    bool closing : 1;
    bool is_internal : 1; /* another handle owns it; the program cannot use it, and it is in no list
                           */
    bool is_extended : 1;
    /* These are for the handle type's own use. They are here because they fit in the padding. */
    bool is_start_deferred : 1;
    uint8_t kind; /* a pier__handle_kind */
    int16_t failure;
};

static inline const pier__handle_type *pier__handle_type_of(const pier__handle *handle)
{
    return handle->is_extended ? handle->extension->type : handle->type;
}

/* From here on it is the user's to close, or failing that the loop's. */
void pier__handle_open(pier__handle *handle);

/* Undoes that, for a handle that has no operation. */
void pier__handle_unregister(pier__handle *handle);

/* Closes it once the pending operations have ended by themselves. */
pier_status pier__handle_close_when_idle(pier__handle *handle, pier_cb *cb, void *user);

/* Aborts the pending operations and closes it. NULL is ignored. */
pier_status pier__handle_close(pier__handle *handle, pier_cb *cb, void *user);

/* Takes the place of a close in the child of a fork(). */
void pier__handle_close_inherited(pier__handle *handle);

void pier__handle_abort(pier__handle *handle);
void pier__handle_finish_close(pier__handle *handle);

/* Why a handle that is `closing` or internal takes nothing new. */
static inline pier_status pier__handle_refusal(const pier__handle *handle)
{
    return handle->is_internal ? PIER_INVALID : PIER_CLOSED;
}

static inline void pier__handle_retain(pier__handle *handle)
{
    handle->use_count++;
}

static inline void pier__handle_release(pier__handle *handle)
{
    if (--handle->use_count == 0 && handle->closing)
        pier__handle_type_of(handle)->close(handle);
}

#endif
