/* Replaces the simulator in a build with -Dsim=false. */
#include "backend/backend.h"

const pier__backend_type *const pier__virtual_backend = NULL;
