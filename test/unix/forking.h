/* Runs part of a test in the child of a fork(). */
#ifndef TEST_FORKING_H
#define TEST_FORKING_H

#include "fixture.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns 0 in the child, where a failed assertion or a hang ends the process. */
static inline pid_t fork_child(void)
{
    fflush(NULL);
    pid_t id = fork();
    assert_true(id >= 0);
    if (id == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        alarm((unsigned)(TEST_TIMEOUT / PIER_SECOND));
    }
    return id;
}

static inline void expect_success_of(pid_t id)
{
    int ending;
    assert_int_equal(waitpid(id, &ending, 0), id);
    assert_int_equal(ending, 0);
}

static inline void in_child(void (*steps)(void *argument), void *argument)
{
    pid_t id = fork_child();
    if (id == 0) {
        steps(argument);
        _exit(0);
    }
    expect_success_of(id);
}

static inline bool is_open(pier_native native)
{
    return fcntl((int)native, F_GETFD) >= 0;
}

#endif
