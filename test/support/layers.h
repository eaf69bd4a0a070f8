/* Layers for tests. The environment variable PIER_LAYERS puts layers on every connection that
 * connect_to() makes. Its value is "blocks", "tls", or "both", which means blocks over TLS. */
#ifndef TEST_LAYERS_H
#define TEST_LAYERS_H

#include "fixture.h"

/* A layer that exchanges a greeting as its handshake. It sends each run of bytes as a block: a
 * length, and then the scrambled bytes. A length of 0 marks the end. It decodes only whole
 * blocks. */
extern const pier_layer blocks;
pier_op wrap_in_blocks(pier_stream *stream);

/* These wrap both ends, and wait for both handshakes. */
pair with_blocks(pair ends);
pair with_tls(pair ends);
pair with_chosen_layers(pair ends);

#endif
