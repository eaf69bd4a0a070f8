/* Name look-ups: forward, reverse and canonical (getaddrinfo and getnameinfo). A call to a resolver
 * cannot be cancelled, so an interrupted look-up is abandoned. */
#include "base/addr.h"
#include "base/pin.h"
#include "loop/work_op.h"

#include <string.h>

typedef struct lookup_op {
    pier__work_op base;
    pier_resolver resolver; /* only the function that is to be called is set */
    pier_status status;     /* the result, if `resolver` has no function */
    uint32_t family;
    uint16_t port;
    char name[PIER_NAME_SIZE];
    size_t count;
    pier_addr addrs[PIER_MAX_ADDRS];

    /* Only for a canonical name. `find_canonical` is NULL if the resolver has no aliases. */
    pier_status (*find_canonical)(const char *name, char canonical[PIER_NAME_SIZE]);
    char canonical[PIER_NAME_SIZE];
} lookup_op;

static pier_status find_addrs(lookup_op *self)
{
    size_t found = 0;
    pier_status status = self->resolver.resolve(self->resolver.context, self->name, self->family,
                                                self->addrs, &found);
    for (size_t i = 0; status == PIER_OK && i < found && i < PIER_MAX_ADDRS; i++) {
        pier_addr addr = self->addrs[i];
        pier__addr_unmap(&addr);
        addr.port = self->port;
        if (pier__addr_is_valid(&addr) && (!self->family || addr.family == self->family))
            self->count = pier__addrs_add(self->addrs, self->count, &addr);
    }
    return status == PIER_OK && self->count == 0 ? PIER_UNKNOWN_HOST : status;
}

static pier_status find_name(lookup_op *self)
{
    pier_status status = self->resolver.reverse(self->resolver.context, self->addrs, self->name);
    self->name[PIER_NAME_SIZE - 1] = '\0';
    return status == PIER_OK && !*self->name ? PIER_UNKNOWN_HOST : status;
}

/* Any other status from an application's resolver would say something false about the operation. */
static pier_status look_up_status(pier_status status)
{
    bool is_listed = status == PIER_OK || status == PIER_UNKNOWN_HOST || status == PIER_NO_MEMORY;
    return is_listed ? status : PIER_LOOKUP_FAILED;
}

static pier_status run(pier__work *work)
{
    lookup_op *self = PIER__CONTAINER_OF(work, lookup_op, base.work);
    return look_up_status(self->resolver.resolve ? find_addrs(self) : find_name(self));
}

/* The answer may come from any DNS server, so it is checked like a name from the application. */
static pier_status run_canonical(pier__work *work)
{
    lookup_op *self = PIER__CONTAINER_OF(work, lookup_op, base.work);
    char answer[PIER_NAME_SIZE];
    memcpy(answer, self->name, sizeof answer);
    pier_status status =
        self->find_canonical ? self->find_canonical(self->name, answer) : find_addrs(self);
    if (status == PIER_OK)
        status = pier_host_to_ascii(answer, self->canonical);
    char *dot = strrchr(self->canonical, '.');
    if (dot && !dot[1])
        *dot = '\0';
    return look_up_status(status);
}

static void fill_result(const pier__op *op, pier_result *result)
{
    const lookup_op *self = op->data;
    if (result->status != PIER_OK)
        return;
    result->count = self->count;
    result->addrs = self->count ? self->addrs : NULL;
    result->text = self->count ? NULL : self->name;
}

static void fill_canonical(const pier__op *op, pier_result *result)
{
    const lookup_op *self = op->data;
    if (result->status == PIER_OK)
        result->text = self->canonical;
}

/* A pool thread may be writing the answer, so this reads only the question. */
static void describe(const pier__op *op, pier__subject *subject)
{
    const lookup_op *self = op->data;
    if (!self)
        return;
    if (self->resolver.reverse || (!self->resolver.resolve && self->count > 0)) {
        subject->addr = self->addrs;
    } else {
        subject->text = self->name;
        subject->port = self->port;
    }
}

static const pier__work_op_type lookup_type = {
    .op = {pier__work_op_interrupt, fill_result, pier__work_op_release, .releases_result = true,
           .name = "resolve", .describe = describe},
    .run = run,
    .lane = PIER__UNBOUNDED_LANE,
    .heap_size = sizeof(lookup_op),
};
static const pier__work_op_type reverse_type = {
    .op = {pier__work_op_interrupt, fill_result, pier__work_op_release, .releases_result = true,
           .name = "resolve_reverse", .describe = describe},
    .run = run,
    .lane = PIER__UNBOUNDED_LANE,
    .heap_size = sizeof(lookup_op),
};
static const pier__work_op_type canonical_type = {
    .op = {pier__work_op_interrupt, fill_canonical, pier__work_op_release, .releases_result = true,
           .name = "resolve_canonical", .describe = describe},
    .run = run_canonical,
    .lane = PIER__UNBOUNDED_LANE,
    .heap_size = sizeof(lookup_op),
};

/* Starts a look-up with a copy of `query`. If `query` has no resolver function, its result is
 * already known, and the operation completes without the pool. */
static pier_op start(pier_loop *loop, const pier__work_op_type *type, lookup_op *query, pier_cb *cb,
                     void *user)
{
    lookup_op *self;
    pier_status status = pier__work_op_new(loop, type, NULL, NULL, cb, user, &self);
    if (status != PIER_OK)
        return status;
    query->base = self->base;
    *self = *query;
    if (!self->resolver.resolve && !self->resolver.reverse)
        return pier__work_op_complete(&self->base, self->status, 0);
    PIER__PIN(self->resolver.resolve);
    PIER__PIN(self->resolver.reverse);
    return pier__work_op_start(&self->base);
}

static pier_resolver system_resolver(const pier_loop *loop)
{
    pier_resolver resolver = loop->system->names->resolver;
    resolver.context = loop->backend;
    return resolver;
}

/* Prepares a query for the addresses of a host name. After a failure, the query has no resolver. */
static pier_status ask_for_name(const pier_loop *loop, const char *host, lookup_op *query)
{
    pier_status status = pier_host_to_ascii(host, query->name);
    if (status == PIER_OK) {
        query->resolver = loop->resolver.resolve ? loop->resolver : system_resolver(loop);
        query->resolver.reverse = NULL;
    }
    return status;
}

pier_op pier_resolve(pier_loop *loop, const char *host, uint16_t port, uint32_t family, pier_cb *cb,
                     void *user)
{
    if (!loop || !host || !cb || !pier__is_family_or_any(family))
        return PIER_INVALID;
    lookup_op query = {.family = family, .port = port};
    query.status = pier__addr_parse(loop->system->names->find_interface, host, port, query.addrs);
    if (query.status == PIER_OK) {
        query.count = !family || family == query.addrs->family;
        query.status = query.count ? PIER_OK : PIER_UNKNOWN_HOST;
    } else if (query.status == PIER_BAD_ADDRESS) {
        query.status = ask_for_name(loop, host, &query);
    }
    return query.status == PIER_BAD_ADDRESS ? PIER_BAD_ADDRESS
                                            : start(loop, &lookup_type, &query, cb, user);
}

pier_op pier_resolve_canonical(pier_loop *loop, const char *host, pier_cb *cb, void *user)
{
    if (!loop || !host || !cb)
        return PIER_INVALID;
    lookup_op query = {.find_canonical =
                           loop->resolver.resolve ? NULL : loop->system->names->canonical};
    query.status = ask_for_name(loop, host, &query);
    return query.status == PIER_BAD_ADDRESS ? PIER_BAD_ADDRESS
                                            : start(loop, &canonical_type, &query, cb, user);
}

pier_op pier_resolve_reverse(pier_loop *loop, const pier_addr *addr, pier_cb *cb, void *user)
{
    if (!loop || !cb || !pier__addr_is_valid(addr))
        return PIER_INVALID;
    lookup_op query = {.addrs = {*addr}};
    pier__addr_unmap(query.addrs);
    query.resolver = loop->resolver.reverse ? loop->resolver : system_resolver(loop);
    query.resolver.resolve = NULL;
    return start(loop, &reverse_type, &query, cb, user);
}
