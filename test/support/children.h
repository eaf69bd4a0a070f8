/* Starting children in tests, and what the tests of processes, traps and standard streams need
 * from the OS. */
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

/* A group's set-up: Windows opens handles for good when a process first starts another. */
int warm_up_children(void **state);

typedef struct child {
    pier_process *process;
    pier_stream *input, *output, *errors;
} child;

child start_child(const char *const *arguments, const pier_spawn_opts *opts);

/* The status of a spawn that is expected to fail, at once or in its callback. */
pier_status try_spawn(const char *const *arguments, const pier_spawn_opts *opts);

void expect_exit(pier_process *process, int64_t code, int signal);
void close_process(pier_process *process);

/* Reads to the end, and closes. A terminator follows the bytes, which last until the test ends. */
pier_bytes read_all(pier_stream *stream);

/* Runs a child that must succeed, and returns its output. */
pier_bytes output_of(const char *const *arguments, pier_spawn_opts opts);

/* A pipe of the OS's own, one end of which is a stream. The other is the caller's to close. */
pier_stream *reader_of_new_pipe(pier_native *writer);
pier_stream *writer_of_new_pipe(pier_native *reader);

/* The stream that pier_stdio() makes while `native` is this process's standard stream. The second
 * closes `native` afterwards. */
pier_stream *standard_on(int which, pier_native native);
pier_stream *standard_from(int which, pier_native native);

/* For tests that leave a blocking call behind, which closes its descriptor a moment later. */
int slow_close_set_up(void **state);
int slow_close_tear_down(void **state);
#define SLOW_CLOSE_CASE(name)                                                                      \
    cmocka_unit_test_setup_teardown(name, slow_close_set_up, slow_close_tear_down)

/* What ends the name of a program: ".exe", or nothing. */
extern const char *const os_program_ending;
extern const char *const os_search_separator;
extern const bool os_variables_ignore_case;
extern const bool os_has_batch_files;
/* The largest exit code that arrives whole. */
extern const int64_t os_max_exit_code;

/* NULL removes it. */
void os_set_variable(const char *name, const char *value);

/* Lets a child inherit `native`. Returns the number that it has there as the extra at `index`. */
pier_native os_make_inheritable(pier_native native, size_t index);

/* Whether nothing is left of a child of this process, not even a zombie. */
bool os_is_gone(int64_t id);

/* Signals beyond the portable ones: two that can be caught (0 if there are none), and a crash. */
extern const int os_user_signals[2];
extern const int os_crash_signal;

/* Sends this process, and no other, a signal. On Windows only the two that are keys return. */
void os_raise(int signal);

/* Gives the interrupt a handler of the program's own, or takes it away. */
void os_count_interrupts(bool on);
size_t os_interrupts_counted(void);

/* Whether the end of the console is a request to terminate, where it is not caught as a hang-up. */
extern const bool os_hangup_falls_back;

/* Makes `native`, or nothing for PIER_NO_NATIVE, a standard stream of this process for a while. */
void os_replace_standard(int which, pier_native native);
void os_restore_standard(int which);

/* Opens a file or a device for reading and writing, with or without waiting for its calls. */
pier_native os_open_native(const char *path, bool blocking);

/* Keeps reads of a pipe from waiting, as another program that shares it might. */
void os_unblock(pier_native pipe);

/* The flags of an open object, which all who have it share. */
uint32_t os_shared_flags(pier_native native);

/* A pipe or a socket that carries bytes both ways, with the caller's end blocking. */
void os_two_way_pipe(pier_native ends[2]);

#endif
