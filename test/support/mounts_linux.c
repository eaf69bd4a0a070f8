/* Private mounts for the tests of watches. Only Linux has mount namespaces. */
#include "watching.h"

#include <sched.h>
#include <sys/mount.h>

static bool is_isolated;

void os_isolate_mounts(void)
{
    is_isolated = unshare(CLONE_NEWNS) == 0 && mount("", "/", "", MS_REC | MS_PRIVATE, NULL) == 0;
}

bool os_bind_mount(const char *source, const char *target)
{
    return is_isolated && !os_sim_host() && mount(source, target, "", MS_BIND, NULL) == 0;
}

bool os_unmount(const char *target)
{
    return is_isolated && umount2(target, MNT_DETACH) == 0;
}
