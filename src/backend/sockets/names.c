/* Name look-ups through getaddrinfo() and getnameinfo(). A look-up may still be running after its
 * loop has been freed, so each look-up holds its own reference to the socket library (Winsock). */
#include "backend/sockets/names.h"

#include "backend/sockets/sockets.h"
#include "base/addr.h"

#include <errno.h>

/* Returns whether `error` is EAI_SYSTEM with `reason` in errno. */
static bool is_due_to(int error, int reason)
{
#ifdef EAI_SYSTEM
    return error == EAI_SYSTEM && errno == reason;
#else
    (void)error, (void)reason;
    return false;
#endif
}

/* Converts the result of a look-up to a status. errno must have been cleared before the look-up. */
static pier_status status_of(int error)
{
    /* This is a table and not a switch, because some of these codes are equal on some systems. */
    static const int no_such_name[] = {
        EAI_NONAME,
#ifdef EAI_NODATA
        EAI_NODATA,
#endif
#ifdef EAI_ADDRFAMILY
        EAI_ADDRFAMILY,
#endif
#ifdef WSANO_DATA
        WSANO_DATA,
#endif
    };
    if (error == 0)
        return PIER_OK;
    /* If glibc has no file descriptor for reading its configuration, it reports every name as
     * unknown. */
    if (errno == EMFILE || errno == ENFILE)
        return PIER_LOOKUP_FAILED;
    for (size_t i = 0; i < sizeof no_such_name / sizeof *no_such_name; i++) {
        if (error == no_such_name[i])
            return PIER_UNKNOWN_HOST;
    }
    return error == EAI_MEMORY || is_due_to(error, ENOMEM) ? PIER_NO_MEMORY : PIER_LOOKUP_FAILED;
}

static size_t collect(const struct addrinfo *found, pier_addr addrs[PIER_MAX_ADDRS])
{
    size_t count = 0;
    for (; found && count < PIER_MAX_ADDRS; found = found->ai_next) {
        pier_addr addr = pier__addr_from((const void *)found->ai_addr);
        if (addr.family)
            count = pier__addrs_add(addrs, count, &addr);
    }
    return count;
}

/* After PIER_OK, the caller must call end_look_up(). */
static pier_status look_up(const char *name, uint32_t family, int flags, struct addrinfo **found)
{
    /* AI_ADDRCONFIG is not set, because it hides "localhost" on a machine that has no network. The
     * resolver sorts addresses that have no route to the end anyway. */
    struct addrinfo hints = {.ai_flags = flags, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
    if (family)
        hints.ai_family = family == PIER_IPV6 ? AF_INET6 : AF_INET;
    /* A hosts file lists this name only without the dot, and RFC 6761 says not to ask DNS for
     * it. */
    if (strcmp(name, "localhost.") == 0)
        name = "localhost";
    if (!pier__sockets_begin())
        return PIER_LOOKUP_FAILED;
    int error;
    do {
        errno = 0;
        error = getaddrinfo(name, NULL, &hints, found);
    } while (is_due_to(error, EINTR));
    pier_status status = status_of(error);
    if (status != PIER_OK)
        pier__sockets_end();
    return status;
}

static void end_look_up(struct addrinfo *found)
{
    freeaddrinfo(found);
    pier__sockets_end();
}

pier_status pier__system_resolve(void *context, const char *name, uint32_t family,
                                 pier_addr addrs[PIER_MAX_ADDRS], size_t *count)
{
    (void)context;
    struct addrinfo *found;
    pier_status status = look_up(name, family, 0, &found);
    if (status != PIER_OK)
        return status;
    *count = collect(found, addrs);
    end_look_up(found);
    return PIER_OK;
}

pier_status pier__system_canonical(const char *name, char canonical[PIER_NAME_SIZE])
{
    struct addrinfo *found;
    pier_status status = look_up(name, 0, AI_CANONNAME, &found);
    if (status != PIER_OK)
        return status;
    const char *answer = found->ai_canonname ? found->ai_canonname : name;
    size_t size = strlen(answer) + 1;
    if (size <= PIER_NAME_SIZE)
        memcpy(canonical, answer, size);
    end_look_up(found);
    return size <= PIER_NAME_SIZE ? PIER_OK : PIER_LOOKUP_FAILED;
}

pier_status pier__system_reverse(void *context, const pier_addr *addr, char name[PIER_NAME_SIZE])
{
    (void)context;
    pier__sockaddr native;
    socklen_t size = pier__sockaddr_from(addr, &native);
    if (!pier__sockets_begin())
        return PIER_LOOKUP_FAILED;
    int error;
    do {
        errno = 0;
        error = getnameinfo(&native.any, size, name, PIER_NAME_SIZE, NULL, 0, NI_NAMEREQD);
    } while (is_due_to(error, EINTR));
    pier__sockets_end();
    return status_of(error);
}
