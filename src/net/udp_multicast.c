/* UDP multicast. pier keeps its own record of a socket's memberships, because systems disagree on
 * the result of joining a group twice, or of leaving a group that was not joined. */
#include "base/addr.h"
#include "net/udp.h"

#include <string.h>

typedef struct membership {
    pier__link node;
    pier_addr group, source; /* `source` is all zero for any-source multicast */
    uint32_t via;            /* identifies the interface, or is 0 if the OS chose it */
} membership;

/* IPv4 identifies an interface by its address, and IPv6 by its index. */
static bool can_use(const pier_udp *udp, const pier_interface *via)
{
    return !via || udp->family == PIER_IPV6 || via->addr.family == PIER_IPV4;
}

static uint32_t key_of(const pier_udp *udp, const pier_interface *via)
{
    uint32_t key = 0;
    if (via)
        memcpy(&key, udp->family == PIER_IPV4 ? (const void *)via->addr.ip : &via->index,
               sizeof key);
    return key;
}

static pier_status read_arguments(const pier_udp *udp, const pier_addr *group,
                                  const pier_interface *via, const pier_addr *source,
                                  membership *into)
{
    pier_status status = pier__queued_handle_check(udp, group != NULL);
    if (status != PIER_OK)
        return status;
    if (group->family != udp->family || !pier__addr_is_multicast(group) || !can_use(udp, via))
        return PIER_INVALID;
    if (source && (source->family != udp->family || pier__addr_is_multicast(source)))
        return PIER_INVALID;
    *into = (membership){.group = *group, source ? *source : (pier_addr){0}, key_of(udp, via)};
    if (!via && udp->family == PIER_IPV6)
        into->via = group->scope;
    into->group.port = into->source.port = 0;
    into->group.scope = into->source.scope = 0;
    return PIER_OK;
}

static int by_group(const void *key, const pier__link *node)
{
    const membership *one = key;
    const membership *other = (const membership *)node;
    int order = memcmp(&one->group, &other->group, sizeof one->group);
    return order ? order : pier__compare_numbers(one->via, other->via);
}

static int by_group_and_source(const void *key, const pier__link *node)
{
    const membership *one = key;
    int order = by_group(key, node);
    return order ? order
                 : memcmp(&one->source, &((const membership *)node)->source, sizeof one->source);
}

/* Returns whether `wanted` conflicts with an existing membership. On one interface, a group is
 * joined either once for any source, or once for each of several specific sources. */
static bool overlaps(pier_udp *udp, const membership *wanted)
{
    const membership *some = (membership *)pier__splay_find(&udp->memberships, by_group, wanted);
    return some && (!some->source.family || !wanted->source.family ||
                    pier__splay_find(&udp->memberships, by_group_and_source, wanted));
}

static pier_status set_membership(pier_udp *udp, const membership *which, const pier_interface *via,
                                  bool joins)
{
    const pier_interface zone = {.index = which->via};
    if (!via && which->via)
        via = &zone;
    return pier__udp_control(
        udp, &(pier__control){joins ? PIER__JOIN_GROUP : PIER__LEAVE_GROUP, .addr = which->group,
                              .via = via, .source = which->source.family ? &which->source : NULL});
}

pier_status pier_udp_join(pier_udp *udp, const pier_addr *group, const pier_interface *via,
                          const pier_addr *source)
{
    membership wanted;
    pier_status status = read_arguments(udp, group, via, source, &wanted);
    if (status != PIER_OK)
        return status;
    if (overlaps(udp, &wanted))
        return PIER_ADDRESS_IN_USE;
    membership *made = pier__pooled_alloc(udp->base.handle.loop->buffers, sizeof *made);
    if (!made)
        return PIER_NO_MEMORY;
    *made = wanted;
    status = set_membership(udp, made, via, true);
    if (status == PIER_OK)
        pier__splay_add(&udp->memberships, by_group_and_source, made, &made->node);
    else
        pier__pooled_free(made);
    return status;
}

pier_status pier_udp_leave(pier_udp *udp, const pier_addr *group, const pier_interface *via,
                           const pier_addr *source)
{
    membership wanted;
    pier_status status = read_arguments(udp, group, via, source, &wanted);
    if (status != PIER_OK)
        return status;
    if (!pier__splay_find(&udp->memberships, by_group_and_source, &wanted))
        return PIER_ADDRESS_UNAVAILABLE;
    /* The record is removed even if the OS call fails, as it may if the interface no longer
     * exists. */
    pier__pooled_free(pier__splay_remove(&udp->memberships, by_group_and_source, &wanted));
    return set_membership(udp, &wanted, via, false);
}

void pier__udp_free_memberships(pier_udp *udp)
{
    while (!pier__splay_empty(&udp->memberships))
        pier__pooled_free(pier__splay_pop(&udp->memberships));
}

pier_status pier_udp_multicast_via(pier_udp *udp, const pier_interface *via)
{
    pier_status status = pier__queued_handle_check(udp, udp && can_use(udp, via));
    if (status != PIER_OK)
        return status;
    return pier__udp_control(
        udp, &(pier__control){PIER__MULTICAST_VIA, .addr = {udp->family}, .via = via});
}
