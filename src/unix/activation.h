/* Socket activation. */
#ifndef PIER_UNIX_ACTIVATION_H
#define PIER_UNIX_ACTIVATION_H

#include "backend/system.h"

/* Implements `take_activated` in pier__native_calls. */
pier_status pier__activation_take(const char *name, pier_native *native);

#endif
