/* The functions for signal traps and console control events that other Windows files use. */
#ifndef PIER_WIN_TRAP_H
#define PIER_WIN_TRAP_H

/* Delivers the signal to each trap that catches it. Any thread may call this. */
void pier__trap_raise(int signal);

/* Between these two calls, the process attribute that ignores Ctrl-C is cleared. That attribute
 * would hide the event from traps, and child processes would inherit it. The application itself
 * continues to ignore Ctrl-C. The calls are counted, so pairs may overlap. */
void pier__ctrl_c_enable(void);
void pier__ctrl_c_restore(void);

#endif
