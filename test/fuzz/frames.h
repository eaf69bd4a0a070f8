/* Builds framings from the fuzzer's input, and decodes bytes that arrive in pieces. */
#ifndef TEST_FUZZ_FRAMES_H
#define TEST_FUZZ_FRAMES_H

#include "fuzz.h"

enum { MAX_FRAMES = 64 };

/* Returns the loop, which is the same for every input. */
pier_loop *shared_loop(void);

/* Requires that every buffer has been released. */
void check_no_buffer_is_held(void);

/* Returns a valid framing of any kind except a custom one. Its delimiter points into the input. */
pier_framing take_framing(input *from);

/* The outcomes of a series of reads. The series ends at an outcome that would repeat, or when the
 * arrays are full. */
typedef struct transcript {
    size_t count;
    pier_status statuses[MAX_FRAMES];
    pier_buf *frames[MAX_FRAMES];
} transcript;

/* Decodes `bytes`, alternating between the two framings. Each byte of `cuts`, used cyclically, is
 * the size of a piece minus one. If `cuts` is empty, the bytes arrive in one piece. */
transcript decode(const pier_framing framings[2], input bytes, input cuts);

bool frame_is(pier_buf *frame, const void *data, size_t size);

/* Requires that the outcomes are the same byte by byte and with `cuts`, and returns them. */
transcript decode_every_way(const pier_framing framings[2], input bytes, input cuts);

void release_frames(transcript *self);

#endif
