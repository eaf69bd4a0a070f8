/* Changing and restoring signal dispositions. The caller of each function must hold the process
 * lock. */
#ifndef PIER_UNIX_DISPOSITION_H
#define PIER_UNIX_DISPOSITION_H

#include <stdbool.h>

/* These functions add and remove one trap's reference to a signal. Every trap must pass the same
 * handler. pier__disposition_catch() returns false if the signal cannot be caught. */
bool pier__disposition_catch(int signal, void (*handler)(int));
void pier__disposition_release(int signal);

/* These functions count pier's children. While pier has a child, the disposition of SIGCHLD does
 * not let the kernel discard exit statuses. */
void pier__disposition_add_child(void);
void pier__disposition_remove_child(void);

/* Returns whether the application's own disposition is SIG_IGN, even if a trap currently catches
 * the signal. */
bool pier__disposition_is_ignored(int signal);

#endif
