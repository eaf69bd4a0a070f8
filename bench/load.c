/* pier-load port=N server=PID size=BYTES turn_ms=N [flood=BYTES]
 *
 * The load generator for one server. It replies to each command with one line. "busy N" and "idle
 * N" open N more connections. "echo" and "accept" run lockstep rounds for one measurement turn, and
 * print the costs in microseconds. */
#include "measure.h"
#include "settings.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_CONNECTIONS = 10000,
    MAX_LATENCIES = 1 << 18,
    MAX_MESSAGE = 1 << 18,
    NOISE_PERIOD = 251,
    CONNECTS_A_ROUND = 64,
};

static struct sockaddr_in server;
static clockid_t server_clock;
static size_t message_size, flood_size;
static int busy[MAX_CONNECTIONS], flooder;
static size_t busy_count;
static double latencies[MAX_LATENCIES];
static size_t latency_count;
static char noise[MAX_MESSAGE + NOISE_PERIOD];

static int connect_to_server(void)
{
    struct timeval patience = {.tv_sec = 30};
    struct linger reset = {.l_onoff = 1}; /* avoids thousands of ports in TIME_WAIT */
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    require(fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
                setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
                setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset) == 0 &&
                connect(fd, (struct sockaddr *)&server, sizeof server) == 0,
            "connecting (is the limit on open files above 10,000?)");
    return fd;
}

/* Each message is a different slice of the same random data, so a stale or misdirected reply is
 * detected. */
static const char *noise_at(size_t offset)
{
    return noise + offset % NOISE_PERIOD;
}

static void send_message(int fd, size_t offset)
{
    require(send(fd, noise_at(offset), message_size, 0) == (ssize_t)message_size, "sending");
}

static void expect(int fd, size_t offset, size_t size)
{
    static char reply[MAX_MESSAGE];
    require(recv(fd, reply, size, MSG_WAITALL) == (ssize_t)size &&
                memcmp(reply, noise_at(offset), size) == 0,
            "getting the same bytes back");
}

/* Sends until a send would block, up to `flood_size`. Returns the number of bytes sent. */
static size_t flood(void)
{
    size_t sent = 0;
    while (sent < flood_size) {
        ssize_t taken = send(flooder, noise_at(sent), MAX_MESSAGE, MSG_DONTWAIT);
        if (taken < 0) {
            require(errno == EAGAIN, "flooding");
            break;
        }
        sent += (size_t)taken;
    }
    return sent;
}

static void expect_flood(size_t size)
{
    for (size_t offset = 0; offset < size; offset += MAX_MESSAGE)
        expect(flooder, offset, size - offset < MAX_MESSAGE ? size - offset : MAX_MESSAGE);
}

static size_t echo_round(void)
{
    static double sent_at[MAX_CONNECTIONS];
    static size_t offset;
    offset += 31;
    size_t flooded = flood();
    for (size_t i = 0; i < busy_count; i++) {
        sent_at[i] = microseconds(CLOCK_MONOTONIC);
        send_message(busy[i], offset + i);
    }
    for (size_t i = 0; i < busy_count; i++) {
        expect(busy[i], offset + i, message_size);
        if (latency_count < MAX_LATENCIES)
            latencies[latency_count++] = microseconds(CLOCK_MONOTONIC) - sent_at[i];
    }
    expect_flood(flooded);
    return busy_count;
}

static size_t accept_round(void)
{
    int fds[CONNECTS_A_ROUND];
    for (size_t i = 0; i < CONNECTS_A_ROUND; i++)
        fds[i] = connect_to_server();
    for (size_t i = 0; i < CONNECTS_A_ROUND; i++) {
        require(recv(fds[i], &(char){0}, 1, 0) == 0, "being hung up on");
        close(fds[i]);
    }
    return CONNECTS_A_ROUND;
}

static void take_turn(size_t (*run_round)(void))
{
    run_round(); /* warm up: the CPU caches still hold the previous contestant */
    latency_count = 0;
    double length = 1e3 * (double)setting("turn_ms");
    double cpu_start = microseconds(server_clock);
    double start = microseconds(CLOCK_MONOTONIC);
    double operations = 0;
    double elapsed;
    do {
        operations += (double)run_round();
        elapsed = microseconds(CLOCK_MONOTONIC) - start;
    } while (elapsed < length);
    double cpu = microseconds(server_clock) - cpu_start;
    printf("cpu=%g elapsed=%g p50=%g p99=%g\n", cpu / operations, elapsed / operations,
           quantile(latencies, latency_count, 0.5), quantile(latencies, latency_count, 0.99));
}

/* Each new connection exchanges a message. This ensures that the server has accepted the
 * connection, and holds any memory that remains after a message. */
static void add_connections(size_t count, bool are_busy)
{
    require(busy_count + count <= MAX_CONNECTIONS, "keeping that many connections");
    int *added = busy + busy_count;
    for (size_t i = 0; i < count; i++) {
        added[i] = connect_to_server();
        send_message(added[i], i);
    }
    for (size_t i = 0; i < count; i++)
        expect(added[i], i, message_size);
    busy_count += are_busy ? count : 0;
    puts("");
}

static void set_up(void)
{
    server =
        (struct sockaddr_in){AF_INET, htons((uint16_t)setting("port")), {htonl(INADDR_LOOPBACK)}};
    require(clock_getcpuclockid((pid_t)setting("server"), &server_clock) == 0,
            "finding the server's process");
    message_size = setting("size");
    require(message_size <= MAX_MESSAGE, "keeping a message of that size");
    for (uint32_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)((i % NOISE_PERIOD + 1) * 2654435761U >> 25);
    flood_size = setting("flood");
    if (flood_size)
        flooder = connect_to_server();
}

int main(int argc, char **argv)
{
    (void)argc;
    take_settings(argv);
    set_up();
    for (const char *command; (command = next_command());) {
        bool are_busy = strncmp(command, "busy ", 5) == 0;
        if (are_busy || strncmp(command, "idle ", 5) == 0)
            add_connections(strtoul(command + 5, NULL, 10), are_busy);
        else
            take_turn(strcmp(command, "accept\n") == 0 ? accept_round : echo_round);
    }
    return 0;
}
