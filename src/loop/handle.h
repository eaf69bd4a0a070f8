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
    /* Starts the request that closes it, whose return calls pier__handle_finish(). */
    void (*release)(pier__handle *handle);
    void (*free)(pier__handle *handle);
    /* Optional: in the child of a fork(), lets go of the child's share of what it holds. */
    void (*close_copy)(pier__handle *handle);
} pier__handle_type;

struct pier__handle {
    union {
        const pier__handle_type *type;
        pier__handle_type *own_type; /* if it is `fitted` */
    };
    pier_loop *loop;
    union {
        pier__link link; /* while open */
        struct {         /* while closing */
            pier_cb *cb;
            void *user;
        };
    };
    uint32_t pins;
    bool closing : 1;
    bool covered : 1;      /* a stream that a layer has taken over; it is in no list */
    bool fitted : 1;       /* a stream with fittings */
    bool defers_reads : 1; /* a stream whose first read has yet to begin */
    uint8_t sort;          /* a pier__sort, for streams and listeners */
    int16_t failure;       /* PIER_OK, or what ended a stream's connection in both directions */
};

/* From here on it is the user's to close, or failing that the loop's. */
void pier__handle_open(pier__handle *handle);

/* Undoes that, for a handle that has no operation. */
void pier__handle_disown(pier__handle *handle);

/* Closes it once the pending operations have ended by themselves. */
pier_status pier__handle_close_when_idle(pier__handle *handle, pier_cb *cb, void *user);

/* Aborts the pending operations and closes it. NULL is ignored. */
pier_status pier__handle_close(pier__handle *handle, pier_cb *cb, void *user);

void pier__handle_abort(pier__handle *handle);
void pier__handle_finish(pier__handle *handle);

/* Why a handle that is `closing` or `covered` takes nothing new. */
static inline pier_status pier__handle_refusal(const pier__handle *handle)
{
    return handle->covered ? PIER_INVALID : PIER_CLOSED;
}

static inline void pier__handle_pin(pier__handle *handle)
{
    handle->pins++;
}

static inline void pier__handle_unpin(pier__handle *handle)
{
    if (--handle->pins == 0 && handle->closing)
        handle->type->release(handle);
}

#endif
