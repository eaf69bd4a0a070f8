/* A ledger: clients send numbered records, and a server stores them. It uses only the ordinary API,
 * and knows nothing of the simulator that pier-sim runs it on.
 *
 * A record travels over TCP as a frame, and lies in the file as the same frame. The server answers
 * with an empty frame once the record is safe. By UDP a client can ask how many of its are. */
#ifndef LEDGER_H
#define LEDGER_H

#include <pier.h>

enum { PORT = 7000, CLIENTS = 3, RECORDS = 12, MAX_RECORD = 6000, FRAME_HEAD = 4 };

#define LEDGER_PATH "/ledger"
#define RECORD_FRAMING PIER_FRAMING(PIER_FRAME_LENGTH, .limit = MAX_RECORD)

/* A record has its client, its number, a filling that follows from those, and a checksum. */
size_t make_record(uint8_t record[MAX_RECORD], uint8_t client, uint8_t number);
bool is_valid_record(const uint8_t *record, size_t size);

/* Counts each client's records at the start of a ledger, up to the first that is damaged or out of
 * turn. Returns how many bytes those take. */
size_t count_records(const uint8_t *ledger, size_t size, uint8_t counts[CLIENTS]);

/* A datagram. The answer is the question, with `count` filled in. */
typedef struct query {
    uint8_t client, count;
    uint8_t serial[4];
} query;

typedef struct ledger_server {
    pier_loop *loop;
    bool skips_sync; /* the planted bug: it answers before it has synced */
    bool has_failed; /* it has to be started again */
    pier_file *file;
    uint64_t end;
    uint8_t written[CLIENTS], synced[CLIENTS];
} ledger_server;

typedef struct ledger_client {
    pier_loop *loop;
    uint8_t name;
    uint8_t acknowledged; /* records that the server has said are safe */
    bool saw_data_loss;   /* and later said that it did not have */
    uint32_t serial;
    query asked;
    pier_udp *udp;
    pier_stream *stream;
    uint8_t record[MAX_RECORD];
} ledger_client;

/* Each runs on its `loop`, and ends when that is freed. A client also ends when it is done. */
void ledger_server_start(ledger_server *server);
void ledger_client_start(ledger_client *client);

#endif
