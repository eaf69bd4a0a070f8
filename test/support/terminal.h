/* A terminal that only the test uses, and functions that act as its user. It is a pseudo-terminal
 * on POSIX, and a console without a window on Windows. */
#ifndef TEST_TERMINAL_H
#define TEST_TERMINAL_H

#include <pier.h>

/* Runs `tests` in a process where the functions below work, and returns their exit status. On
 * Windows that process is a second run of this program, with an extra argument. */
int os_run_with_terminal(int argument_count, int (*tests)(void));

/* Opens the terminal, with a blank screen and the default modes. */
void os_terminal_open(void);
void os_terminal_close(void);

/* Returns a new native handle of the terminal, to serve as PIER_STDIN or PIER_STDOUT. */
pier_native os_terminal_native(int which);

/* Shrinks the terminal, which cannot grow. This process is notified, as a foreground process would
 * be. */
void os_terminal_resize(uint16_t columns, uint16_t rows);

/* Types `text`, in which "\r" is the Enter key. */
void os_terminal_type(const char *text);

void os_terminal_press_control_space(void);

/* The keys that end the input when they are typed at the start of a line. */
extern const char *const os_terminal_end_keys;

/* Sends input events that produce no text, such as a press of Shift. */
void os_terminal_send_non_text_events(void);

/* Whether the text has appeared on the screen. */
bool os_terminal_shows(const char *text);

/* Returns a number that changes whenever the input or output mode changes. */
uint64_t os_terminal_modes(void);

/* These two change the input mode, as another program would. */
void os_terminal_set_raw(bool raw);
void os_terminal_toggle_setting(void); /* a setting that raw mode does not change */

/* Whether line editing is off. */
bool os_terminal_is_raw(void);

/* Whether the conversion of output is off. os_terminal_make_binary() turns it off, as another
 * program would. */
bool os_terminal_is_binary(void);
void os_terminal_make_binary(void);

/* Whether a carriage return came before the last character that os_terminal_shows() has seen. */
bool os_terminal_has_returned_carriage(void);

/* Opens a device that reports itself writable, but on which a write of `bytes` blocks until that
 * many bytes have been read. */
bool os_open_stuck_device(pier_native *device, pier_bytes *bytes);

/* False on Windows, which has none of the functions below. */
extern const bool os_has_pseudo_terminals;

/* Transfers the master to the caller. After that, the test cannot type or check the screen. */
pier_native os_terminal_take_master(bool blocking);
bool os_terminal_has_hung_up(void);
void os_terminal_close_slave(void);

/* Opens both ends of a FIFO, in blocking mode. */
void os_open_fifo(const char *path, pier_native ends[2]);

/* Runs `main` in a forked child, which then calls exit(). */
void os_run_forked(void (*main)(void));

/* Runs `main` as a shell's foreground job on the terminal. Whenever the job is stopped, the shell
 * turns raw mode off and continues the job in the foreground. Returns the number of stops. */
int os_terminal_run_job(void (*main)(void));

/* Call this from such a job. The shell takes the terminal back, and puts it in raw mode as if to
 * edit its command line. */
void os_terminal_move_to_background(void);

#endif
