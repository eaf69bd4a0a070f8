/* Stubs for systems that have no mount namespaces. */
#include "watching.h"

void os_isolate_mounts(void)
{
}

bool os_bind_mount(const char *source, const char *target)
{
    (void)source, (void)target;
    return false;
}

bool os_unmount(const char *target)
{
    (void)target;
    return false;
}
