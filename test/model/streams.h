/* The model of a connection. Each end keeps a log of all the bytes that it was asked to write. The
 * peer's reads are checked against that log. */
#ifndef TEST_MODEL_STREAMS_H
#define TEST_MODEL_STREAMS_H

#include "model.h"

typedef struct end {
    handle handle;
    pier_stream *stream;
    struct end *peer; /* NULL until both the connect and its accept have completed */
    handle *listener; /* NULL for a memory pair */
    bool is_accepted;
    uint16_t client_port;
    unsigned layers, layers_on;
    operation *wrap; /* the latest wrap */
    bool has_reset, has_cap;
    bool may_have_reset; /* its owner closed it, and may have failed */

    uint8_t *write_log;
    size_t log_size, log_capacity;
    size_t taken; /* the bytes that the callbacks of writes have reported */
    operation *last_write;
    operation *first_failure; /* the oldest write that has failed */
    bool has_shut_down;

    size_t received;
    pier_status read_end;
    /* If not 0, the number of the first operation that started after a reset was reported. */
    unsigned reset_before;
    size_t ended_before; /* if not 0, a read has shown that the peer wrote fewer bytes than this */
} end;

enum { MAX_STREAMS = 6 };

/* streams.c. An end is OPENING until all its layers have been added. */
end *new_end(pier_stream *stream, unsigned layers);
void put_layers_on(end *self);
unsigned random_layers(void);
void join_ends(end *one, end *other);
void close_end(end *self);
/* Records that a scope or a task has closed the stream, or reset it. */
void note_closed_by_owner(end *self, bool has_failed, bool may_have_failed);
bool may_have_closed(const end *self);
bool may_see_end(const end *self);
bool may_see_reset(const end *self);
bool may_see_truncation(const end *self);
/* Checks the result of any operation on the stream against earlier failures of the connection. */
void check_failure(end *self, const operation *op, const pier_result *result);

/* tcp.c. For a connection whose `peer` is still NULL, whether the other end may have closed. */
bool unknown_peer_may_have_closed(const end *self);

/* reads.c */
void start_receive(end *self);
/* Cancels the exact reads and frame reads, which can hold bytes back while they wait for more. */
void cancel_long_reads(const end *self);

/* writes.c */
void start_shutdown(end *self);
bool allows_write_failure(const end *self, pier_status status);

/* layer.c. This layer has a handshake, numbers and scrambles its blocks, and sends an end mark. */
extern const pier_layer numbered_blocks;
void *new_layer_state(void);
size_t count_layer_states(void);

#endif
