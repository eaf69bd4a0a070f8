/* What every example shares: its loop, its command line and its messages. */
#ifndef PROGRAM_H
#define PROGRAM_H

#include <pier.h>

/* The exit status for a bad command line. */
enum { BAD_ARGUMENTS = 2 };

/* Each program defines it. */
extern const char program_name[];

/* The program's main loop, from make_loop() on. That exits after an error. */
extern pier_loop *loop;
void make_loop(void);

/* Prints "NAME: SUBJECT: PROBLEM". */
void print_error(const char *subject, const char *problem);

/* Frees the loop and exits. Not for callbacks, which stop the loop instead. */
_Noreturn void finish(int exit_status);

/* Complains and finishes. */
_Noreturn void fail(int exit_status, const char *subject, const char *problem);

/* Fails unless `status` is PIER_OK or an operation's id. */
void require(int64_t status, int exit_status, const char *subject);

bool is_help(const char *argument);

/* If `**argument` is the option `name`, takes the value of "--name value" or "--name=value". */
bool take_option(char ***argument, const char *name, const char **value);

/* These fail on a bad value. A timeout of 0 is PIER_FOREVER. */
uint64_t parse_number(const char *subject, const char *text, uint64_t least, uint64_t most);
pier_time parse_timeout(const char *subject, const char *text);

#endif
