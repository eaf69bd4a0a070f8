/* What other code would do beside pier: its own sockets on 127.0.0.1, and its own event loop. */
#ifndef TEST_FOREIGN_H
#define TEST_FOREIGN_H

#include "fixture.h"

/* Each lasts until the test ends, unless it is given away. */
pier_native foreign_listener(void);
pier_native foreign_udp(void);
pier_native foreign_unconnected(void);
pier_native foreign_client(uint16_t port);
/* Whether a server that asks to share the port, in every way that the OS has, can bind to it. */
bool foreign_can_share(uint16_t port);
/* Its connect has only begun. */
pier_native foreign_connecting(uint16_t port);
/* Returns `socket`, which is now the caller's. */
pier_native give_away(pier_native socket);

uint16_t foreign_port(pier_native socket);
void foreign_send(pier_native socket, const char *text);
void foreign_expect(pier_native socket, const char *text);
/* Sends until the OS takes no more. */
void foreign_fill(pier_native socket);

/* Has a close reset the connection. Where the OS can, it also holds small reads and writes back. */
void foreign_set_odd_options(pier_native socket);
bool foreign_has_odd_options(pier_native socket);

/* Keep-alive as the OS has it for a socket. False if the OS does not tell. */
typedef struct probe_schedule {
    int idle_seconds, interval_seconds, count;
} probe_schedule;
bool foreign_probe_schedule(pier_native socket, probe_schedule *schedule);

int foreign_tear_down(void **state);
#define FOREIGN_CASE(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, foreign_tear_down)

/* Whether the loop's waitable is ready within that time. */
bool foreign_wait(pier_native waitable, pier_time most);

extern const bool os_has_unix_sockets, os_has_abstract_names;

/* A Unix socket that listens. Closed, it leaves its file as a dead server would. */
pier_native foreign_unix_listener(const char *path);

/* Whether users other than this one may connect to a local name, given a connection to it. */
bool os_admits_other_users(const char *name, pier_native client);

#endif
