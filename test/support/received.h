/* Receiving one datagram that may have a traffic class or be an error report. */
#ifndef TEST_RECEIVED_H
#define TEST_RECEIVED_H

#include "network.h"

/* Like expect_datagram(), but the datagram may have any flags. */
static inline const pier_datagram *expect_received(pier_udp *udp, const char *text)
{
    const pier_datagram *got = await_ok(pier_udp_recv(udp, 1, RECORD))->datagrams;
    assert_int_equal(got->size, strlen(text));
    assert_memory_equal(got->data, text, got->size);
    return got;
}

#endif
