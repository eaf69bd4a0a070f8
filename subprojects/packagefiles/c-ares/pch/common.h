#include "ares_setup.h"
