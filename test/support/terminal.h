/* A terminal that belongs to the test alone, and the person in front of it: a pseudo-terminal, or a
 * console without a window. */
#ifndef TEST_TERMINAL_H
#define TEST_TERMINAL_H

#include <pier.h>

/* Runs `tests` where the functions below work, and returns their exit status. On Windows that is a
 * second run of this program, which is told so by an argument. */
int os_run_with_terminal(int argument_count, int (*tests)(void));

/* Begins with a blank screen and the usual modes. */
void os_terminal_open(void);
void os_terminal_close(void);

/* A new descriptor or handle of the terminal, to serve as PIER_STDIN or PIER_STDOUT. */
pier_native os_terminal_native(int which);

/* The terminal can only shrink. This process is told, as one in the foreground is. */
void os_terminal_resize(uint16_t columns, uint16_t rows);

/* "\r" is the Enter key. */
void os_terminal_type(const char *text);

void os_terminal_press_control_space(void);

/* What ends the input at the start of a line. */
extern const char *const os_terminal_end_keys;

/* Does what a person may do that is not typing, such as pressing Shift. */
void os_terminal_send_non_text_events(void);

/* Whether the text has appeared on the screen. */
bool os_terminal_shows(const char *text);

/* A number that changes with the modes of input and output. */
uint64_t os_terminal_modes(void);

/* These two change the input's mode as another program would. */
void os_terminal_set_raw(bool raw);
void os_terminal_toggle_setting(void); /* one that raw mode leaves alone */

/* Whether input comes without the editing of lines. */
bool os_terminal_is_raw(void);

/* Opens a device that seems writable, but where a write of `bytes` waits until as many are read. */
bool os_open_stuck_device(pier_native *device, pier_bytes *bytes);

/* Windows has none of what follows. */
extern const bool os_has_pseudo_terminals;

/* The master becomes the caller's, and nothing can be typed or seen any more. */
pier_native os_terminal_take_master(bool blocking);
bool os_terminal_has_hung_up(void);
void os_terminal_close_slave(void);

/* Opens both ends of a FIFO, blocking. */
void os_open_fifo(const char *path, pier_native ends[2]);

/* Runs `main` in the child of a fork, which then calls exit(). */
void os_run_forked(void (*main)(void));

/* The same as a shell's foreground job on the terminal. If the job is stopped, the shell leaves raw
 * mode and continues it in the foreground. Returns how often that was. */
int os_terminal_run_job(void (*main)(void));

/* For such a job: the shell takes the terminal, and edits its command line in raw mode. */
void os_terminal_move_to_background(void);

#endif
