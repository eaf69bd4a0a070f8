/* A workaround that keeps the host of Wine's pseudoconsole from starting Wine's desktop process.
 * These functions do nothing on Windows. */
#ifndef PIER_WIN_WINE_DESKTOP_H
#define PIER_WIN_WINE_DESKTOP_H

/* A process that is created between these two calls has no desktop. */
void pier__wine_desktop_hide(void);
void pier__wine_desktop_restore(void);

/* A process that is created between these two calls has the usual desktop, although another thread
 * may be creating a pseudoconsole. */
void pier__wine_desktop_hold(void);
void pier__wine_desktop_release(void);

#endif
