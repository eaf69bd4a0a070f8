/* The ledger's server. After any disk failure it stops working, and must be restarted. A file's
 * operations take effect in order, so a sync covers the writes that were started before it. */
#include "ledger.h"

#include <stdlib.h>
#include <string.h>

#define IDLE_TIMEOUT (5 * PIER_SECOND)

typedef struct connection {
    ledger_server *server;
    pier_stream *stream;
    pier_buf *frame; /* the frame that is being stored */
} connection;

/* Records a failure if `status`, from a start function or a result, is negative. Returns whether
 * the server can continue. */
static bool check_status(ledger_server *self, int64_t status)
{
    self->has_failed |= status < 0;
    return !self->has_failed;
}

static void on_done(void *user, const pier_result *result)
{
    check_status(user, result->status);
}

static void drop(connection *self)
{
    pier_close(self->stream, NULL, NULL);
    free(self);
}

static pier_cb on_frame;

static void read_next(connection *self)
{
    const pier_framing *with_head =
        PIER_FRAMING(PIER_FRAME_LENGTH, .flags = PIER_FRAME_KEEP_MARKS, .limit = MAX_RECORD);
    pier_op read = pier_read_frame(self->stream, with_head, on_frame, self);
    if (pier_timeout(self->server->loop, read, IDLE_TIMEOUT) < 0)
        drop(self);
}

static const uint8_t *record_in(pier_buf *frame)
{
    return (const uint8_t *)pier_buf_data(frame) + FRAME_HEAD;
}

static void on_stored(void *user, const pier_result *result)
{
    connection *self = user;
    const uint8_t *record = record_in(self->frame);
    uint8_t *synced = &self->server->synced[record[0]];
    bool is_synced = check_status(self->server, result->status);
    if (is_synced && *synced <= record[1])
        *synced = (uint8_t)(record[1] + 1);
    pier_buf_release(self->frame);
    if (is_synced && pier_write_frame(self->stream, RECORD_FRAMING, "", 0, NULL, NULL) > 0)
        read_next(self);
    else
        drop(self);
}

static void on_written(void *user, const pier_result *result)
{
    connection *self = user;
    ledger_server *server = self->server;
    if (!check_status(server, result->status) || server->skips_sync ||
        !check_status(server, pier_file_sync(server->file, on_stored, self)))
        on_stored(self, result);
}

/* Writes a record. For a duplicate, the write is empty. The duplicate is still synced, because the
 * sync of the original may not have completed. */
static pier_op store(connection *self)
{
    ledger_server *server = self->server;
    const uint8_t *record = record_in(self->frame);
    bool is_new = record[1] == server->written[record[0]];
    size_t size = is_new ? pier_buf_size(self->frame) : 0;
    server->written[record[0]] = (uint8_t)(server->written[record[0]] + is_new);
    server->end += size;
    return pier_file_write(server->file, pier_buf_data(self->frame), size, server->end - size,
                           on_written, self);
}

static void on_frame(void *user, const pier_result *result)
{
    connection *self = user;
    const uint8_t *record = result->buf ? record_in(result->buf) : NULL;
    if (!record || !is_valid_record(record, (size_t)result->bytes - FRAME_HEAD) ||
        record[1] > self->server->written[record[0]] || self->server->has_failed) {
        drop(self);
        return;
    }
    self->frame = pier_buf_retain(result->buf);
    if (!check_status(self->server, store(self)))
        on_stored(self, result);
}

static void on_connection(void *user, pier_stream *stream)
{
    connection *self = malloc(sizeof *self);
    if (!self) {
        pier_close(stream, NULL, NULL);
        return;
    }
    *self = (connection){user, stream};
    read_next(self);
}

static void on_answered(void *user, const pier_result *result)
{
    (void)result;
    pier_buf_release(user);
}

static void answer(const ledger_server *self, pier_udp *udp, const pier_datagram *datagram)
{
    query *asked = pier_buf_data(datagram->buf);
    if (datagram->size != sizeof *asked || asked->client >= CLIENTS)
        return;
    asked->count = self->synced[asked->client];
    if (pier_udp_send_batch(udp, datagram, 1, on_answered, datagram->buf) > 0)
        pier_buf_retain(datagram->buf);
}

static void on_queries(void *user, const pier_result *result)
{
    for (size_t i = 0; i < result->count; i++)
        answer(user, result->udp, &result->datagrams[i]);
    if (result->status != PIER_CLOSED)
        check_status(user, pier_udp_recv(result->udp, CLIENTS, on_queries, user));
}

static void on_recovered(void *user, const pier_result *result)
{
    ledger_server *self = user;
    pier_server *server;
    pier_udp *udp;
    memcpy(self->synced, self->written, sizeof self->synced);
    if (check_status(self, result->status) &&
        check_status(self,
                     pier_serve(self->loop, "::", PORT, NULL, on_connection, self, &server)) &&
        check_status(self, pier_udp_open(self->loop, "::", PORT, NULL, &udp)))
        check_status(self, pier_udp_recv(udp, CLIENTS, on_queries, self));
}

/* Truncates whatever a crash left incomplete. Then syncs the rest, which may never have been
 * synced. */
static void on_loaded(void *user, const pier_result *result)
{
    ledger_server *self = user;
    if (!check_status(self, result->status))
        return;
    self->end = count_records(result->data, (size_t)result->bytes, self->written);
    if (check_status(self, pier_file_truncate(self->file, self->end, on_done, self)))
        check_status(self, pier_file_sync(self->file, on_recovered, self));
}

static void on_opened(void *user, const pier_result *result)
{
    ledger_server *self = user;
    self->file = result->file;
    if (check_status(self, result->status))
        check_status(self,
                     pier_file_load(self->loop, LEDGER_PATH, SIZE_MAX, NULL, on_loaded, self));
}

void ledger_server_start(ledger_server *server)
{
    check_status(server,
                 pier_file_open(server->loop, LEDGER_PATH, PIER_FILE_WRITE | PIER_FILE_CREATE, NULL,
                                on_opened, server));
}
