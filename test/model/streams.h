/* The model of a connection. Each end keeps a tape of all that it was asked to write, against which
 * its peer's reads are checked. */
#ifndef TEST_MODEL_STREAMS_H
#define TEST_MODEL_STREAMS_H

#include "model.h"

typedef struct end {
    handle handle;
    pier_stream *stream;
    struct end *peer; /* NULL until both a connect and its accept have come */
    handle *listener; /* NULL for a memory pair */
    bool is_accepted;
    uint16_t client_port;
    unsigned layers, layers_on;
    operation *wrap; /* the latest */
    bool has_reset, has_cap;

    uint8_t *write_log;
    size_t log_size, log_capacity;
    size_t taken; /* what the callbacks of writes have counted */
    operation *last_write;
    operation *first_failure; /* the oldest write that has failed */
    bool has_shut_down;

    size_t received;
    pier_status read_end;
    unsigned reset_before; /* if not 0, the first operation to start after one reported a reset */
    size_t ended_before;   /* if not 0, a read has said that the peer wrote less than this */
} end;

enum { MAX_STREAMS = 6 };

/* streams.c. An end is OPENING until its layers are on. */
end *new_end(pier_stream *stream, unsigned layers);
void put_layers_on(end *self);
unsigned random_layers(void);
void join_ends(end *one, end *other);
void close_end(end *self);
bool may_have_closed(const end *self);
bool may_see_end(const end *self);
bool may_see_reset(const end *self);
bool may_see_truncation(const end *self);
/* Sees the result of any operation on the stream, for what it says about the connection. */
void check_failure(end *self, const operation *op, const pier_result *result);

/* tcp.c. Whether the other end of a connection that has no `peer` may have gone. */
bool unknown_peer_may_have_closed(const end *self);

/* reads.c */
void start_receive(end *self);
/* Those that can hold bytes back while they wait for more. */
void cancel_long_reads(const end *self);

/* writes.c */
void start_shutdown(end *self);
bool allows_write_failure(const end *self, pier_status status);

/* layer.c. It greets, numbers and scrambles its blocks, and has an end mark. */
extern const pier_layer numbered_blocks;
void *new_layer_state(void);
size_t count_layer_states(void);

#endif
