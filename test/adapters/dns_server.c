/* The tests' DNS server. It trusts its queries, which come only from c-ares. */
#include "dns_server.h"

#include "network.h"

enum { HEADER = 12, TRUNCATED = 2, NO_SUCH_NAME = 3 };

#define WITH_LENGTH PIER_FRAMING(PIER_FRAME_LENGTH, .width = 2)

/* Returns the size of the answer, which stays valid until the test ends. Returns 0 for a drop. */
static size_t make_answer(dns_server *self, const uint8_t *query, bool over_udp, uint8_t **reply)
{
    if (self->drops > 0) {
        self->drops--;
        return 0;
    }
    const char *name = (const char *)query + HEADER;
    bool is_missing = strcmp(name + 1, "missing") == 0;
    bool is_truncated = over_udp && self->records > 1;
    size_t records = is_missing || is_truncated ? 0 : self->records;
    /* A pointer to the name, type A, class IN, a time to live of 0, and the address. */
    const uint8_t record[] = {0xC0, HEADER, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, query[HEADER]};
    const uint8_t header[HEADER] = {query[0],
                                    query[1],
                                    is_truncated ? 0x81 | TRUNCATED : 0x81,
                                    is_missing ? NO_SUCH_NAME : 0,
                                    0,
                                    1,
                                    (uint8_t)(records >> 8),
                                    (uint8_t)records};
    size_t size = HEADER + strlen(name) + 5;
    *reply = scratch(size + records * sizeof record);
    memcpy(*reply, query, size);
    memcpy(*reply, header, HEADER);
    for (size_t i = 0; i < records; i++, size += sizeof record)
        memcpy(*reply + size, record, sizeof record);
    return size;
}

/* The server must not keep the loop running. */
static void in_background(const pier_result *result, pier_op op)
{
    pier_background(result->loop, op, true);
}

static void on_datagram(void *user, const pier_result *result)
{
    dns_server *self = user;
    if (result->status == PIER_OK) {
        uint8_t *reply;
        size_t size = make_answer(self, pier_buf_data(result->datagrams->buf), true, &reply);
        self->udp_queries++;
        if (size > 0)
            pier_udp_send(result->udp, reply, size, &result->datagrams->peer, NULL, NULL);
    }
    in_background(result, pier_udp_recv(result->udp, 1, on_datagram, self));
}

static void on_frame(void *user, const pier_result *result)
{
    dns_server *self = user;
    self->tcp_queries += result->status == PIER_OK;
    if (result->status != PIER_OK || self->resets_tcp) {
        pier_reset(result->stream, NULL, NULL);
        return;
    }
    uint8_t *reply;
    size_t size = make_answer(self, result->data, false, &reply);
    if (size > 0)
        pier_write_frame(result->stream, WITH_LENGTH, reply, size, NULL, NULL);
    in_background(result, pier_read_frame(result->stream, WITH_LENGTH, on_frame, self));
}

static void on_accepted(void *self, const pier_result *result)
{
    if (result->status == PIER_OK)
        in_background(result, pier_read_frame(result->stream, WITH_LENGTH, on_frame, self));
    in_background(result, pier_accept(result->listener, on_accepted, self));
}

dns_server *start_dns_server(void)
{
    dns_server *self = scratch(sizeof *self);
    pier_udp *udp = open_udp("127.0.0.1", NULL);
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    *self = (dns_server){udp_port_of(udp), port_of(listener), .records = 1};
    assert_true(pier_background(loop, pier_udp_recv(udp, 1, on_datagram, self), true) > 0);
    assert_true(pier_background(loop, pier_accept(listener, on_accepted, self), true) > 0);
    return self;
}
