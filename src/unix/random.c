/* Random bytes from the operating system. */
#include "unix/error.h"
#include "unix/kernel.h"
#include "unix/tables.h"

pier_status pier__unix_random(pier__caller *caller, void *into, size_t size)
{
    return pier__checked(caller, pier__get_entropy(into, size));
}
