/* The loop, command-line parsing and error messages that all the examples share. */
#ifndef PROGRAM_H
#define PROGRAM_H

#include <pier.h>

/* The exit status for a bad command line. */
enum { BAD_ARGUMENTS = 2 };

/* Each program defines its name. */
extern const char program_name[];

/* The program's main loop. make_loop() creates it, and exits on failure. */
extern pier_loop *loop;
void make_loop(void);

/* Prints "NAME: SUBJECT: PROBLEM" to standard error. */
void print_error(const char *subject, const char *problem);

/* Frees the loop and exits. A callback must not call this; it stops the loop instead. */
_Noreturn void finish(int exit_status);

/* Calls print_error() and then finish(). */
_Noreturn void fail(int exit_status, const char *subject, const char *problem);

/* Calls fail() unless `status` is PIER_OK or an operation's id. */
void require(int64_t status, int exit_status, const char *subject);

bool is_help(const char *argument);

/* If `**argument` is the option `name`, stores its value and returns true. The option may be
 * written as "--name value" or "--name=value". */
bool take_option(char ***argument, const char *name, const char **value);

/* These call fail() if the value is invalid. A timeout is in seconds, and 0 means PIER_FOREVER. */
uint64_t parse_number(const char *subject, const char *text, uint64_t least, uint64_t most);
pier_time parse_timeout(const char *subject, const char *text);

#endif
