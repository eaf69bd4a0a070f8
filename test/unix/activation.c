/* Socket activation. Each socket is given out once in a process, so each case runs in a child. */
#include "foreign.h"
#include "forking.h"

#include <stdlib.h>

enum { FIRST = 3, PASSED = 3 };

static uint16_t ports[PASSED];

/* Does what a service manager does between its fork() and its exec(), and makes a new loop. */
static void activate(const char *count, const char *names)
{
    int high[PASSED];
    for (int i = 0; i < PASSED; i++) {
        pier_native listener = foreign_listener();
        ports[i] = foreign_port(listener);
        high[i] = fcntl((int)listener, F_DUPFD, FIRST + PASSED);
    }
    for (int i = 0; i < PASSED; i++)
        assert_int_equal(dup2(high[i], FIRST + i), FIRST + i);
    char id[32];
    snprintf(id, sizeof id, "%ld", (long)getpid());
    setenv("LISTEN_PID", id, 1);
    setenv("LISTEN_FDS", count, 1);
    if (names)
        setenv("LISTEN_FDNAMES", names, 1);
    assert_status(pier_loop_new(NULL, &loop), PIER_OK);
}

/* Returns the socket, or the status. */
static pier_native take(const char *name)
{
    pier_native native = 0;
    pier_status status = pier_activation_take(loop, name, &native);
    assert_true(status == PIER_OK || native == PIER_NO_NATIVE);
    return status == PIER_OK ? native : status;
}

static void take_all(void *unused)
{
    (void)unused;
    activate("2", NULL);
    assert_int_equal(take("web"), PIER_NOT_FOUND);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(take(NULL), FIRST + i);
        assert_int_equal(fcntl(FIRST + i, F_GETFD), FD_CLOEXEC);
        assert_int_equal(foreign_port(FIRST + i), ports[i]);
    }
    assert_int_equal(dup2(FIRST + 2, FIRST), FIRST); /* other code reuses the number */
    assert_int_equal(take(NULL), PIER_NOT_FOUND);
}

TEST(each_socket_is_given_once_and_in_order)
{
    in_child(take_all, NULL);
}

static void take_by_name(void *unused)
{
    (void)unused;
    activate("3", "web:webadmin:web");
    assert_int_equal(take("we"), PIER_NOT_FOUND);
    assert_int_equal(take(""), PIER_NOT_FOUND);
    assert_int_equal(take("web"), FIRST);
    assert_int_equal(take("web"), FIRST + 2);
    assert_int_equal(take("web"), PIER_NOT_FOUND);
    assert_int_equal(take(NULL), FIRST + 1);
    assert_int_equal(take("webadmin"), PIER_NOT_FOUND);
}

TEST(a_name_selects_its_sockets)
{
    in_child(take_by_name, NULL);
}

static void take_those_of_another(void *unused)
{
    (void)unused;
    activate("1", NULL);
    char parent[32];
    snprintf(parent, sizeof parent, "%ld", (long)getppid());
    const char *const others[] = {parent, "", "-1", "x", "99999999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        setenv("LISTEN_PID", others[i], 1);
        assert_int_equal(take(NULL), PIER_NOT_FOUND);
    }
    unsetenv("LISTEN_PID");
    assert_int_equal(take(NULL), PIER_NOT_FOUND);
    assert_int_equal(fcntl(FIRST, F_GETFD), 0);
}

TEST(sockets_that_were_meant_for_another_process_are_left_alone)
{
    in_child(take_those_of_another, NULL);
}

static void take_with_bad_counts(void *unused)
{
    (void)unused;
    activate("0", NULL);
    assert_int_equal(take(NULL), PIER_NOT_FOUND);
    static const char *const malformed[] = {"", "-1", "1x", " 1", "one"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        setenv("LISTEN_FDS", malformed[i], 1);
        assert_int_equal(take(NULL), PIER_INVALID);
    }
    setenv("LISTEN_FDS", "4294967297", 1);
    assert_int_equal(take(NULL), PIER_LIMIT);

    setenv("LISTEN_FDS", "3", 1);
    close(FIRST);
    fcntl(FIRST + 1, F_SETFD, FD_CLOEXEC); /* as if this process had opened it */
    assert_int_equal(take(NULL), PIER_INVALID);
    assert_int_equal(take(NULL), PIER_INVALID);
    assert_int_equal(take(NULL), FIRST + 2);
    assert_status(pier_activation_take(NULL, NULL, &(pier_native){0}), PIER_INVALID);
    assert_status(pier_activation_take(loop, NULL, NULL), PIER_INVALID);
}

TEST(a_wrong_count_gets_a_status_and_never_another_descriptor)
{
    in_child(take_with_bad_counts, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_socket_is_given_once_and_in_order),
        CASE(a_name_selects_its_sockets),
        CASE(sockets_that_were_meant_for_another_process_are_left_alone),
        CASE(a_wrong_count_gets_a_status_and_never_another_descriptor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
