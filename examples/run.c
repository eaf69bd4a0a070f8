/* pier-run: runs a command, relays its output, and exits with its status.
 *
 * The loop runs until the child has exited and its output has reached its end. A single background
 * operation, a wait for a signal with a deadline, handles both an interrupt and the timeout. */
#include "keyboard.h"
#include "program.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The exit statuses that shells and timeout(1) use. */
enum { TIMED_OUT = 124, FAILED = 125, CANNOT_RUN = 126, NOT_FOUND = 127, SIGNALLED = 128 };

const char program_name[] = "pier-run";

static const char help[] =
    "usage: pier-run [--timeout SECONDS] [--pty] [--user UID:GID] -- COMMAND...\n\n"
    "Runs COMMAND, relays its output and errors through pipes until those end, and exits with its\n"
    "status. A time-out or an interrupt kills it and all its descendants.\n\n"
    "  --timeout SECONDS  how long it may take, 0 for ever (default: 0)\n"
    "  --pty              give it a terminal of its own, and type the input on that terminal\n"
    "  --user UID:GID     run it with these numeric ids, and in no other group (not on Windows)\n\n"
    "Other exit statuses: 124 timed out, 125 pier-run failed, 126 COMMAND cannot be run,\n"
    "127 there is no such program, 128+N ended by signal N.\n";

static const char *const *command;
static pier_spawn_opts opts = {.size = sizeof opts, .flags = PIER_SPAWN_TREE};
static pier_time timeout = PIER_FOREVER;
static pier_trap *trap;
static pier_stream *output, *errors;
static pier_process *child;
static int child_status;
static int own_status; /* if not 0, this overrides the child's status */

static void note_failure(int exit_status, const char *subject, int64_t status)
{
    if (own_status)
        return;
    own_status = exit_status;
    keyboard_restore_newlines();
    print_error(subject, pier_status_message(status));
}

static void on_relayed(void *pipe, const pier_result *result)
{
    /* If nobody reads our output any more, that is not our failure. Closing the pipe or the
     * terminal lets the child find out. */
    pier_status status = result->status;
    if (status != PIER_OK && status != PIER_RESET && status != PIER_CLOSED)
        note_failure(FAILED, result->stream == pipe ? "reading the output" : "writing the output",
                     status);
    pier_close(pipe, NULL, NULL);
}

static pier_op relay(pier_stream *pipe, pier_stream *to)
{
    uint32_t flags = PIER_RELAY_ONE_WAY | PIER_RELAY_KEEP_OPEN;
    return pier_relay(pipe, to, PIER_OPTS(pier_relay_opts, .flags = flags), on_relayed, pipe);
}

static void on_grace_over(void *user, const pier_result *result)
{
    (void)user;
    pier_loop_stop(result->loop);
}

static void kill_child(void)
{
    pier_process_kill_tree(child, PIER_SIGNAL_KILL);
    /* Allow one second to relay the remaining output. A stalled reader, or a descendant that
     * survived the kill, cannot delay the exit further. */
    if (pier_background(loop, pier_timer(loop, PIER_SECOND, on_grace_over, NULL), true) < 0)
        pier_loop_stop(loop);
}

static void on_interrupted(void *user, const pier_result *result)
{
    static const char message[] = "pier-run: timed out\n";
    (void)user;
    if (result->status == PIER_CLOSED)
        return; /* the child exited by itself, and the loop is being freed */
    if (result->status == PIER_TIMED_OUT) {
        own_status = TIMED_OUT;
        keyboard_restore_newlines();
        pier_write(errors, message, sizeof message - 1, NULL, NULL); /* fprintf() could block */
    } else if (result->status == PIER_OK) {
        own_status = SIGNALLED + result->signal;
    } else {
        note_failure(FAILED, "catching signals", result->status);
    }
    kill_child();
}

static void on_exited(void *user, const pier_result *result)
{
    (void)user;
    child_status = (int)result->exit_code;
    if (result->status != PIER_OK)
        note_failure(FAILED, "waiting", result->status);
}

static void on_keyboard_failed(const char *subject, int64_t status)
{
    note_failure(FAILED, subject, status);
}

static void on_spawned(void *user, const pier_result *result)
{
    (void)user;
    if (result->status != PIER_OK) {
        char subject[1024];
        snprintf(subject, sizeof subject, "%s as user %" PRIu32 ":%" PRIu32, command[0], opts.user,
                 opts.group);
        note_failure(result->status == PIER_NO_PROGRAM ? NOT_FOUND : CANNOT_RUN,
                     opts.flags & PIER_SPAWN_USER ? subject : command[0], result->status);
        return;
    }
    child = result->process;
    pier_op wait = relay(result->pipes[PIER_STDOUT], output);
    if (wait > 0)
        wait = opts.flags & PIER_SPAWN_TERMINAL
                   ? keyboard_connect(child, result->pipes[PIER_STDIN], on_keyboard_failed)
                   : relay(result->pipes[PIER_STDERR], errors);
    if (wait > 0)
        wait = pier_process_wait(child, on_exited, NULL);
    if (wait > 0)
        wait = pier_timeout(loop, pier_trap_wait(trap, on_interrupted, NULL), timeout);
    if (pier_background(loop, wait, true) < 0) {
        note_failure(FAILED, "waiting", wait);
        kill_child();
    }
}

/* Reads decimal digits up to `end`. The largest number of 32 bits is not an id. */
static bool parse_id(const char **text, char end, uint32_t *id)
{
    size_t digits = strspn(*text, "0123456789");
    unsigned long long number = strtoull(*text, NULL, 10);
    if (digits == 0 || (*text)[digits] != end || number >= UINT32_MAX)
        return false;
    *id = (uint32_t)number;
    *text += digits + 1;
    return true;
}

static void parse_user(const char *text)
{
    if (!parse_id(&text, ':', &opts.user) || !parse_id(&text, '\0', &opts.group))
        fail(BAD_ARGUMENTS, "--user", "needs UID:GID, two whole numbers from 0 to 4294967294");
    opts.flags |= PIER_SPAWN_USER;
}

static void parse_arguments(char **argument)
{
    const char *value;
    for (; *argument && **argument == '-'; argument++) {
        if (strcmp(*argument, "--") == 0) {
            argument++;
            break;
        }
        if (is_help(*argument)) {
            fputs(help, stdout);
            finish(EXIT_SUCCESS);
        }
        if (strcmp(*argument, "--pty") == 0)
            opts.flags |= PIER_SPAWN_TERMINAL;
        else if (take_option(&argument, "--user", &value))
            parse_user(value);
        else if (take_option(&argument, "--timeout", &value))
            timeout = parse_timeout("--timeout", value);
        else
            fail(BAD_ARGUMENTS, *argument, "unknown option; try --help");
    }
    if (!*argument || !**argument)
        fail(BAD_ARGUMENTS, "COMMAND", "is missing; try --help");
    command = (const char *const *)argument;
}

int main(int argc, char **argv)
{
    parse_arguments(argc > 0 ? argv + 1 : argv);
    make_loop();
    require(pier_stdio(loop, PIER_STDOUT, &output), FAILED, "standard output");
    require(pier_stdio(loop, PIER_STDERR, &errors), FAILED, "standard error");
    if (opts.flags & PIER_SPAWN_TERMINAL)
        require(keyboard_open(output, errors, &opts), FAILED, "standard input");
    else
        opts.output.to = opts.errors.to = PIER_TO_PIPE;

    /* Open the signal trap before the child exists, so that no signal can end this program and
     * leave the child running. */
    static const int signals[] = {PIER_SIGNAL_INTERRUPT, PIER_SIGNAL_TERMINATE, PIER_SIGNAL_HANGUP,
                                  PIER_SIGNAL_QUIT};
    require(pier_trap_open(loop, signals, sizeof signals / sizeof *signals, &trap), FAILED,
            "catching signals");

    pier_op spawn = pier_spawn(loop, command, &opts, on_spawned, NULL);
    if (spawn == PIER_UNSUPPORTED && (opts.flags & PIER_SPAWN_USER))
        fail(FAILED, "--user", "is not supported, because this system has no user and group ids");
    require(spawn, CANNOT_RUN, command[0]);
    pier_loop_run(loop);
    finish(own_status ? own_status : child_status);
}
