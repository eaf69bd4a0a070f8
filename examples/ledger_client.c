/* The ledger's client. It asks the server how many of its records are stored, and sends the rest.
 * After any failure it starts again. If an operation is refused, the client stops, and pier-sim
 * reports a client that never finished. */
#include "ledger.h"

#include <string.h>

#define REPLY_TIMEOUT (30 * PIER_MILLISECOND)
#define PAUSE (5 * PIER_MILLISECOND)

static pier_cb on_paused;

static void begin_again(ledger_client *self)
{
    pier_close(self->stream, NULL, NULL);
    self->stream = NULL;
    pier_timer(self->loop, PAUSE, on_paused, self);
}

static pier_cb on_stored;

static void send_next(ledger_client *self)
{
    if (self->acknowledged == RECORDS) {
        pier_close(self->stream, NULL, NULL);
        return;
    }
    size_t size = make_record(self->record, self->name, self->acknowledged);
    pier_write_frame_copy(self->stream, RECORD_FRAMING, self->record, size, NULL, NULL);
    pier_timeout(self->loop, pier_read_frame(self->stream, RECORD_FRAMING, on_stored, self),
                 REPLY_TIMEOUT);
}

static void on_stored(void *user, const pier_result *result)
{
    ledger_client *self = user;
    self->acknowledged = (uint8_t)(self->acknowledged + (result->status == PIER_OK));
    (result->status == PIER_OK ? send_next : begin_again)(self);
}

static void on_connected(void *user, const pier_result *result)
{
    ledger_client *self = user;
    self->stream = result->stream;
    (result->status == PIER_OK ? send_next : begin_again)(self);
}

static void on_answer(void *user, const pier_result *result)
{
    ledger_client *self = user;
    query answer;
    if (result->status != PIER_OK || result->bytes != sizeof answer) {
        begin_again(self);
        return;
    }
    memcpy(&answer, result->datagrams->data, sizeof answer);
    if (pier_load_uint(answer.serial, sizeof answer.serial, PIER_BIG_ENDIAN) != self->serial) {
        pier_timeout(self->loop, pier_udp_recv(self->udp, 1, on_answer, self),
                     REPLY_TIMEOUT); /* this was the reply to an earlier query */
    } else if (answer.count < self->acknowledged) {
        self->saw_data_loss = true;
    } else {
        self->acknowledged = answer.count;
        pier_timeout(self->loop, pier_connect(self->loop, "server", PORT, NULL, on_connected, self),
                     REPLY_TIMEOUT);
    }
}

static void on_asked(void *user, const pier_result *result)
{
    ledger_client *self = user;
    pier_timeout(self->loop, pier_udp_recv(result->udp, 1, on_answer, self), REPLY_TIMEOUT);
}

static void on_resolved(void *user, const pier_result *result)
{
    ledger_client *self = user;
    if (result->status != PIER_OK) {
        begin_again(self);
        return;
    }
    self->asked = (query){self->name};
    pier_store_uint(self->asked.serial, ++self->serial, sizeof self->asked.serial, PIER_BIG_ENDIAN);
    pier_udp_send(self->udp, &self->asked, sizeof self->asked, result->addrs, on_asked, self);
}

static void on_paused(void *user, const pier_result *result)
{
    pier_resolve(result->loop, "server", PORT, 0, on_resolved, user);
}

void ledger_client_start(ledger_client *client)
{
    if (pier_udp_open(client->loop, "::", 0, NULL, &client->udp) == PIER_OK)
        begin_again(client);
}
