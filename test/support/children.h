/* Helpers that start child processes, and OS functions for the tests of processes, signal traps and
 * standard streams. */
#ifndef TEST_CHILDREN_H
#define TEST_CHILDREN_H

#include "fixture.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SPAWN_OPTS(...) PIER_OPTS(pier_spawn_opts, __VA_ARGS__)
/* clang-format off */
#define PIPED {PIER_TO_PIPE}
/* clang-format on */

/* The absolute paths of the test program, and of test/helpers/child.c, which is built beside it. */
extern char own_program[], child_program[];
void find_programs(const char *first_argument);

/* A group set-up that starts one child. When a process starts its first child, Windows opens
 * handles that it never closes, and those must not count as leaks. */
int warm_up_children(void **state);

typedef struct child {
    pier_process *process;
    pier_stream *input, *output, *errors;
} child;

child start_child(const char *const *arguments, const pier_spawn_opts *opts);

/* Returns the status of a spawn that is expected to fail, either at once or in its callback. */
pier_status try_spawn(const char *const *arguments, const pier_spawn_opts *opts);

void expect_exit(pier_process *process, int64_t code, int signal);
void close_process(pier_process *process);

/* Reads a stream to its end, and closes it. The returned bytes are followed by a zero byte, and
 * stay valid until the test ends. */
pier_bytes read_all(pier_stream *stream);

/* Runs a child that must succeed, and returns its output. */
pier_bytes output_of(const char *const *arguments, pier_spawn_opts opts);

/* These create an OS pipe, and return one end as a stream. The caller closes the other end. */
pier_stream *reader_of_new_pipe(pier_native *writer);
pier_stream *writer_of_new_pipe(pier_native *reader);

/* These return the stream that pier_stdio() creates while `native` is this process's standard
 * stream. standard_from() closes `native` afterwards. */
pier_stream *standard_on(int which, pier_native native);
pier_stream *standard_from(int which, pier_native native);

/* A fixture for tests that abandon a blocking call. It waits longer for descriptors to be closed,
 * because the call closes its descriptor a moment later. */
int slow_close_set_up(void **state);
int slow_close_tear_down(void **state);
#define SLOW_CLOSE_CASE(name)                                                                      \
    cmocka_unit_test_setup_teardown(name, slow_close_set_up, slow_close_tear_down)

/* The suffix of a program's name: ".exe", or an empty string. */
extern const char *const os_program_ending;
extern const char *const os_search_separator;
extern const bool os_variables_ignore_case;
extern const bool os_has_batch_files;
/* The largest exit code that a parent receives unchanged. */
extern const int64_t os_max_exit_code;

/* Sets an environment variable, or removes it if `value` is NULL. */
void os_set_variable(const char *name, const char *value);

/* Lets a child inherit `native`. Returns the number that the child sees when `native` is the extra
 * handle at `index`. */
pier_native os_make_inheritable(pier_native native, size_t index);

/* Whether a child of this process has exited and been reaped. */
bool os_is_gone(int64_t id);

/* Signals beyond the portable ones: two that can be caught (0 if there are none), and one that
 * means a crash. */
extern const int os_user_signals[2];
extern const int os_crash_signal;

/* Sends a signal to this process only. On Windows this returns only for the two signals that stand
 * for keys (Ctrl-C and Ctrl-Break). */
void os_raise(int signal);

/* Installs or removes the application's own handler for the interrupt signal. The handler
 * counts. */
void os_count_interrupts(bool on);
size_t os_interrupts_counted(void);

/* Whether closing the console is reported as a request to terminate, if no trap catches
 * hang-ups. */
extern const bool os_hangup_falls_back;

/* Makes `native` a standard stream of this process until os_restore_standard(). With
 * PIER_NO_NATIVE, the process lacks that stream. */
void os_replace_standard(int which, pier_native native);
void os_restore_standard(int which);

/* Opens a file or a device for reading and writing, in blocking or non-blocking mode. */
pier_native os_open_native(const char *path, bool blocking);

/* Makes reads of a pipe non-blocking, as another program that shares the pipe might do. */
void os_unblock(pier_native pipe);

/* Returns the flags of an open object, which are shared by every process that has it open. */
uint32_t os_shared_flags(pier_native native);

/* Creates a pipe or a socket pair that carries bytes both ways. The caller's end is blocking. */
void os_two_way_pipe(pier_native ends[2]);

#endif
