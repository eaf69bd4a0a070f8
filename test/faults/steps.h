/* Steps that several scenarios take. */
#ifndef TEST_FAULTS_STEPS_H
#define TEST_FAULTS_STEPS_H

#include "runner.h"

enum { PAYLOAD_SIZE = 6000 };

/* The fixture's pattern. It is there for as long as the program runs. */
const uint8_t *payload(void);

pier_listener *open_listener(uint16_t *port);
pair open_connection(void);

/* For a connect that has been started. */
pier_stream *accept_one(pier_listener *listener);

/* Receives the start of the payload. A read of a plain stream that fails loses nothing, and one
 * through a layer may end its direction. */
void receive_payload(pier_stream *stream, size_t size);
void receive_payload_or_end(pier_stream *stream, size_t size);

/* Writes it, and receives it at the other end. */
void pass_payload(pier_stream *from, pier_stream *to, size_t size);

/* Passes it both ways through layers, ends one direction and closes. */
void exchange_through_layers(pair ends);

/* Puts a file with the payload on the stage, without pier. */
void create_payload_file(const char *name);

#endif
