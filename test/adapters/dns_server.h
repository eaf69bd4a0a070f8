/* A DNS server on the test's loop, for UDP and TCP on 127.0.0.1. It answers every name with the
 * address 127.0.0.N, where N is the length of the name. The name "missing" does not exist. */
#ifndef TEST_DNS_SERVER_H
#define TEST_DNS_SERVER_H

#include "fixture.h"

typedef struct dns_server {
    uint16_t udp_port, tcp_port;
    size_t udp_queries, tcp_queries;

    /* Set by the test. */
    size_t drops;    /* how many of the next queries get no answer */
    size_t records;  /* in each answer. Over UDP, more than one makes a truncated answer. */
    bool resets_tcp; /* a query over TCP resets the connection */
} dns_server;

dns_server *start_dns_server(void);

#endif
