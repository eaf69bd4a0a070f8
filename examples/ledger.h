/* A ledger: clients send numbered records, and a server stores them. The code uses only the
 * ordinary API, and does not know that pier-sim runs it on the simulator.
 *
 * A record is sent over TCP as a frame, and the same frame is stored in the file. The server
 * acknowledges a record with an empty frame once the record is synced to disk. A client can ask by
 * UDP how many of its records are synced. */
#ifndef LEDGER_H
#define LEDGER_H

#include <pier.h>

enum { PORT = 7000, CLIENTS = 3, RECORDS = 12, MAX_RECORD = 6000, FRAME_HEAD = 4 };

#define LEDGER_PATH "/ledger"
#define RECORD_FRAMING PIER_FRAMING(PIER_FRAME_LENGTH, .limit = MAX_RECORD)

/* A record holds its client's id, its number, filler bytes derived from those two, and a
 * checksum. */
size_t make_record(uint8_t record[MAX_RECORD], uint8_t client, uint8_t number);
bool is_valid_record(const uint8_t *record, size_t size);

/* Counts each client's records from the start of a ledger, up to the first record that is damaged
 * or out of order. Returns the number of bytes that the counted records occupy. */
size_t count_records(const uint8_t *ledger, size_t size, uint8_t counts[CLIENTS]);

/* The UDP query. The reply is the same struct, with `count` filled in. */
typedef struct query {
    uint8_t client, count;
    uint8_t serial[4];
} query;

typedef struct ledger_server {
    pier_loop *loop;
    bool skips_sync; /* the deliberate bug: acknowledge without syncing */
    bool has_failed; /* the server must be restarted */
    pier_file *file;
    uint64_t end;
    uint8_t written[CLIENTS], synced[CLIENTS];
} ledger_server;

typedef struct ledger_client {
    pier_loop *loop;
    uint8_t name;
    uint8_t acknowledged; /* the number of records that the server has acknowledged */
    bool saw_data_loss;   /* the server later reported fewer records than that */
    uint32_t serial;
    query asked;
    pier_udp *udp;
    pier_stream *stream;
    uint8_t record[MAX_RECORD];
} ledger_client;

/* Each runs on the `loop` in its struct, and stops when that loop is freed. A client also stops
 * when all its records are acknowledged. */
void ledger_server_start(ledger_server *server);
void ledger_client_start(ledger_client *client);

#endif
