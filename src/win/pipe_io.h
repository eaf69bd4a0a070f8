/* The driver for streams on named pipes. */
#ifndef PIER_WIN_PIPE_IO_H
#define PIER_WIN_PIPE_IO_H

#include "win/port.h"

extern const pier__driver pier__pipe_driver;

#endif
