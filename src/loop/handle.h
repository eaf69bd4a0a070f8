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
    /* Starts the request that closes it, whose return calls pier__handle_finish_close(). */
    void (*release)(pier__handle *handle);
    void (*free)(pier__handle *handle);
    /* Optional: in the child of a fork(), lets go of the child's share of what it holds. */
    void (*close_after_fork)(pier__handle *handle);
} pier__handle_type;

struct pier__handle {
    union {
        const pier__handle_type *type;
        pier__handle_type *own_type; /* if it is `is_extended` */
    };
    pier_loop *loop;
    union {
        pier__link link; /* while open */
        struct {         /* while closing */
            pier_cb *cb;
            void *user;
        };
    };
    uint32_t use_count;
    bool closing : 1;
    bool covered : 1;      /* a stream that a layer has taken over; it is in no list */
    bool is_extended : 1;  /* a stream with fittings */
    bool defers_reads : 1; /* a stream whose first read has yet to begin */
    uint8_t kind;          /* a pier__handle_kind, for streams and listeners */
    int16_t failure;       /* PIER_OK, or what ended a stream's connection in both directions */
};

/* From here on it is the user's to close, or failing that the loop's. */
void pier__handle_open(pier__handle *handle);

/* Undoes that, for a handle that has no operation. */
void pier__handle_unregister(pier__handle *handle);

/* Closes it once the pending operations have ended by themselves. */
pier_status pier__handle_close_when_idle(pier__handle *handle, pier_cb *cb, void *user);

/* Aborts the pending operations and closes it. NULL is ignored. */
pier_status pier__handle_close(pier__handle *handle, pier_cb *cb, void *user);

void pier__handle_abort(pier__handle *handle);
void pier__handle_finish_close(pier__handle *handle);

/* Why a handle that is `closing` or `covered` takes nothing new. */
static inline pier_status pier__handle_refusal(const pier__handle *handle)
{
    return handle->covered ? PIER_INVALID : PIER_CLOSED;
}

static inline void pier__handle_retain(pier__handle *handle)
{
    handle->use_count++;
}

static inline void pier__handle_release(pier__handle *handle)
{
    if (--handle->use_count == 0 && handle->closing)
        handle->type->release(handle);
}

#endif
