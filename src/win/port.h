/* A loop's completion port, as the drivers of its objects see it. A request reaches the list of
 * finished ones through the port or, if it was answered at once, directly. */
#ifndef PIER_WIN_PORT_H
#define PIER_WIN_PORT_H

#include "backend/hash.h"
#include "win/object.h"

#include <winternl.h>

/* The completion keys of the packets that only pier can cause. Any other key is the address of an
 * object, and its packet may be from other code that has the object's handle or a duplicate. */
enum {
    PIER__KEY_WAKE,
    PIER__KEY_POSTED,
    PIER__KEY_AFD,
    PIER__KEY_TIMER,
};

/* What the Winsock provider for TCP over one address family offers. */
typedef struct pier__tcp_provider {
    LPFN_ACCEPTEX accept;
    LPFN_CONNECTEX connect;
    LPFN_TRANSMITFILE transmit;
    bool has_real_sockets; /* its sockets are the kernel's own handles */
} pier__tcp_provider;

enum { PIER__WATCHED_ACCEPTS = 8 };

typedef struct pier__port {
    HANDLE handle;
    pier__buffers *buffers;
    pier__hash pending; /* the requests that wait for a packet, by the address of the OVERLAPPED */
    pier__fair_queue finished;
    /* Sends that succeeded at once. Behind all the input that has come, they would hold a buffer
     * for each connection, so they take turns with it. */
    pier__list sent;
    bool sent_goes_first;
    /* The packets that the latest accepts are going to cause; see pier__port_check_accepts(). */
    OVERLAPPED_ENTRY accepts[PIER__WATCHED_ACCEPTS];

    /* The drivers' own. */
    pier__hash polls;                /* the AFD polls, by socket */
    pier__list afd_handles;          /* those that have room for another poll */
    pier__list send_retries;         /* sends that had no memory for a poll */
    pier_time send_retry_at;         /* when they are tried again; 0 if that is not settled yet */
    pier__tcp_provider providers[2]; /* for IPv4 and IPv6, each loaded on first use */
    HANDLE event;                    /* see pier__port_event() */
} pier__port;

/* Serves the requests on one kind of object. */
typedef struct pier__driver {
    void (*submit)(pier__port *port, pier__object *object, pier__request *request);
    /* The request may be finished already. */
    void (*cancel)(pier__port *port, pier__object *object, pier__request *request);
    /* Turns what a finished request came to into its answer. */
    void (*finalise)(pier__port *port, pier__object *object, pier__request *request);
} pier__driver;

/* A request's scratch, while no OVERLAPPED is in use there. */
typedef struct pier__request_state {
    pier__link link; /* among the finished requests, or among the waiters of an AFD poll */
    pier__object *object;
    /* The rest is zero unless the request has waited for a socket to be ready; see afd.h. */
    uint8_t wanted, ready; /* PIER_READABLE and its like */
    uint16_t timeout_ms;
    bool is_waiting;
    bool is_polled; /* it was waiting when the current poll began */
} pier__request_state;
static_assert(sizeof(pier__request_state) <= sizeof((pier__request){0}.scratch),
              "it fits a request");

static inline pier__request_state *pier__state_of(pier__request *request)
{
    return (pier__request_state *)request->scratch;
}

static inline pier__request *pier__request_of(pier__request_state *state)
{
    return PIER__CONTAINER_OF(state, pier__request, scratch);
}

/* Returns 0 or an error. */
DWORD pier__port_open(pier__port *port, pier__buffers *buffers);
void pier__port_close(pier__port *port);

/* Queues a request that has its answer. */
void pier__port_finish(pier__port *port, pier__object *object, pier__request *request);

static inline bool pier__port_has_finished(const pier__port *port)
{
    return !pier__fair_queue_empty(&port->finished) || !pier__list_empty(&port->sent);
}

/* The next finished request, or NULL. */
pier__request_state *pier__port_pop_finished(pier__port *port);

/* The `hEvent` for a call that the loop's thread finishes at once, and whose completion must not
 * reach the port. NULL, with the error set, if it cannot be made. */
HANDLE pier__port_event(pier__port *port);

/* Readies an object and a request's OVERLAPPED for a call. Returns 0 or an error. */
DWORD pier__port_prepare(pier__port *port, pier__object *object, pier__request *request);

/* Takes what that call returned, and finishes the request unless a packet will. */
void pier__port_started(pier__port *port, pier__object *object, pier__request *request,
                        DWORD error);

/* Finishes the accepts that have ended, although their packets are still behind those of all the
 * busy connections. When such a packet does come, it is ignored as a foreign one is. */
void pier__port_check_accepts(pier__port *port);

/* A driver's `cancel` for such calls. */
void pier__port_cancel(pier__port *port, pier__object *object, pier__request *request);

/* Queues a packet that finishes `request` as a success; its ticket must name its object. For NULL
 * the packet only ends a wait. Any thread. */
void pier__port_post(HANDLE port, pier__request *request);

/* Finishes the request of a packet that has an object's key, unless the call was not pier's. */
void pier__port_receive(pier__port *port, const OVERLAPPED_ENTRY *packet);

#endif
