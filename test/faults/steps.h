/* Steps that several scenarios take. */
#ifndef TEST_FAULTS_STEPS_H
#define TEST_FAULTS_STEPS_H

#include "runner.h"

enum { PAYLOAD_SIZE = 6000 };

/* Returns the fixture's pattern, in memory that is valid for as long as the program runs. */
const uint8_t *payload(void);

pier_listener *open_listener(uint16_t *port);
pair open_connection(void);

/* Accepts the connection of a connect that has been started. */
pier_stream *accept_one(pier_listener *listener);

/* These receive the first `size` bytes of the payload. Use the first for a plain stream, where a
 * failed read loses nothing and is retried. Use the second through a layer, where a failed read may
 * end the read side. */
void receive_payload(pier_stream *stream, size_t size);
void receive_payload_or_end(pier_stream *stream, size_t size);

/* Writes the first `size` bytes of the payload, and receives them at the other end. */
void pass_payload(pier_stream *from, pier_stream *to, size_t size);

/* Sends the payload both ways through layers, half-closes one end, and closes both. */
void exchange_through_layers(pair ends);

/* Creates a file that holds the payload in the scenario's directory, without using pier. */
void create_payload_file(const char *name);

#endif
