/* The driver for listeners on named pipes. */
#ifndef PIER_WIN_LOCAL_H
#define PIER_WIN_LOCAL_H

#include "win/port.h"

extern const pier__driver pier__pipe_listener_driver;

#endif
