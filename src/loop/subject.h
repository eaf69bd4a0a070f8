/* The facts that the type of an operation or of a handle gives to a listing. The type's `describe`
 * only points at its own state, and src/inspect makes the text. Every field is optional. */
#ifndef PIER_LOOP_SUBJECT_H
#define PIER_LOOP_SUBJECT_H

#include "backend/backend.h"

#include <pier/inspect.h>

typedef struct pier__subject {
    const char *kind;            /* the type's `name`, unless `describe` knows a more exact one */
    struct pier__handle *handle; /* for an operation: a handle whose subject it shares */
    pier_op step; /* an inner operation whose subject it shares, while that is pending */

    const char *text, *other; /* a host, a name or a path, and a second path */
    uint16_t port;            /* the port of the host in `text`, or 0 */
    const pier_addr *addr;
    pier__endpoint *socket; /* an open socket, whose address the listing asks the OS for */
    bool shows_peer;        /* the address is that of the socket's peer */
    int64_t process_id;
    bool is_timer;
    pier_time due;

    /* A function of the application other than the callback, and the pointer that it receives. */
    pier_function *function;
    void *argument;
} pier__subject;

#endif
