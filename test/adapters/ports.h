/* The ports that run.py has prepared on 127.0.0.1. */
#ifndef TEST_PORTS_H
#define TEST_PORTS_H

#include "fixture.h"

#define HOST "127.0.0.1"
#define SERVER_PORT port_from("PIER_TEST_PORT")
#define REFUSING_PORT port_from("PIER_TEST_REFUSING_PORT")
#define REFUSING_UDP_PORT port_from("PIER_TEST_REFUSING_UDP_PORT")

/* Fails if the port is not set, because a library would then use the default port of a server that
 * is not the test's. */
static inline uint16_t port_from(const char *variable)
{
    const char *text = getenv(variable);
    long port = text ? strtol(text, NULL, 10) : 0;
    assert_in_range(port, 1, UINT16_MAX);
    return (uint16_t)port;
}

#endif
