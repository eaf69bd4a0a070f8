/* Changing the user of a new child process. */
#include "unix/user.h"

#include <errno.h>
#include <grp.h>
#include <unistd.h>

#ifdef __linux__
#include <linux/capability.h>

enum { GROUPS_TO_SET = 0 };

/* The C libraries have this function, but do not declare it. */
int capset(cap_user_header_t header, cap_user_data_t sets);

/* Linux clears the capabilities by itself only in a change from root, and not always then. Clearing
 * these three sets also clears the ambient set. The portable build must do this too. */
static bool drop_capabilities(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return capset(&header, none) == 0;
}

#else

enum { GROUPS_TO_SET = 1 }; /* the list begins with the effective group */

static bool drop_capabilities(void)
{
    return true;
}

#endif

/* setgroups() needs a privilege even if it changes nothing. */
static bool drop_other_groups(gid_t group)
{
    if (setgroups(GROUPS_TO_SET, &group) == 0)
        return true;
    int error = errno;
    gid_t only = group;
    bool has_no_other = getgroups(1, &only) >= 0 && only == group;
    errno = error;
    return has_no_other;
}

/* Setting a real id also sets the saved id. */
bool pier__become_user(uid_t user, gid_t group)
{
    return drop_other_groups(group) && setregid(group, group) == 0 && setreuid(user, user) == 0 &&
           (user == 0 || drop_capabilities());
}
