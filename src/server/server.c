/* The server handle: binding the port, closing, and graceful shutdown. worker.c accepts and serves
 * the connections. */
#include "server/server.h"

#include "base/memory.h"
#include "base/opts.h"
#include "loop/fork.h"
#include "loop/request.h"
#include "net/listener.h"
#include "net/tcp.h"
#include "server/graceful_close.h"

static size_t size_for(size_t worker_count)
{
    return sizeof(pier_server) + worker_count * sizeof(pier__worker);
}

static pier_server *server_of(pier__handle *handle)
{
    return PIER__CONTAINER_OF(handle, pier_server, handle);
}

/* Advances the server to `phase`, unless it is already in a later phase, and notifies all workers.
 * Returns whether the server still had connections. */
static bool enter_phase(pier_server *server, pier__server_phase phase)
{
    pier__mutex_lock(&server->lock);
    bool has_connections = server->stats.connections > 0;
    server->phase = phase > server->phase ? phase : server->phase;
    for (size_t i = 0; i < server->worker_count; i++)
        pier__worker_notify(&server->workers[i]);
    pier__mutex_unlock(&server->lock);

    /* Close this loop's listener immediately. If the loop is being freed, the loop would otherwise
     * close the listener itself. */
    pier__worker_stop_listening(&server->workers[0]);
    pier__op *keep_alive_op = server->keep_alive_op;
    server->keep_alive_op = NULL;
    if (keep_alive_op)
        pier__op_complete(server->handle.loop, keep_alive_op, PIER_OK, 0);
    return has_connections;
}

static bool force_close(pier__handle *handle)
{
    return enter_phase(server_of(handle), PIER__FORCE_CLOSING);
}

static void abort_server(pier__handle *handle)
{
    force_close(handle);
}

static bool close_member(pier__group_member *member, bool force)
{
    pier_server *server = PIER__CONTAINER_OF(member, pier_server, member);
    pier__handle_close_when_idle(&server->handle, NULL, NULL);
    if (force)
        pier__graceful_close_abort(&server->handle);
    return enter_phase(server, force ? PIER__FORCE_CLOSING : PIER__DRAINING);
}

static void close_server(pier__handle *handle)
{
    pier_server *server = server_of(handle);
    pier__mutex_lock(&server->lock);
    server->close_waits--;
    pier__worker_notify(&server->workers[0]);
    pier__mutex_unlock(&server->lock);
}

static void free_memory(pier_server *server)
{
    pier__mutex_destroy(&server->lock);
    pier__deallocate(&server->handle.loop->allocator, server, size_for(server->worker_count));
}

static void free_server(pier__handle *handle)
{
    pier_server *server = server_of(handle);
    if (server->group)
        pier__group_remove_member(server->group, &server->member);
    else
        free_memory(server);
}

static void free_member(pier__group_member *member)
{
    free_memory(PIER__CONTAINER_OF(member, pier_server, member));
}

static void ignore_interrupt(pier_loop *loop, pier__op *op)
{
    (void)loop;
    (void)op;
}

static void close_after_fork(pier__handle *handle)
{
    pier_server *server = server_of(handle);
    for (size_t i = 0; i < server->worker_count; i++) {
        const pier__worker *worker = &server->workers[i];
        if (worker->listen_state == PIER__LISTEN_BOUND)
            pier__endpoint_close_after_fork(handle->loop, &worker->socket);
        else if (worker->listen_state == PIER__LISTEN_OPEN)
            pier_listener_close(worker->listener, NULL, NULL);
    }
}

static void describe(pier__handle *handle, pier__subject *subject)
{
    const pier_server *server = server_of(handle);
    subject->addr = &server->addr;
    subject->function = (pier_function *)server->handler;
    subject->argument = server->user;
}

static const pier__handle_type server_type = {
    abort_server,           close_server,     free_server,         close_after_fork,
    .cannot_be_kept = true, .name = "server", .describe = describe};
static const pier__op_type keep_alive_type = {.interrupt = ignore_interrupt, .name = "serve"};

static pier_status read_opts(const pier_loop *loop, pier_server_opts *opts,
                             const pier_server_opts *user_opts)
{
    pier_status status = pier__opts_read(opts, sizeof *opts, user_opts);
    if (status == PIER_OK)
        status = pier__check_flags(opts->flags, PIER_SERVE_EVERY_LOOP);
    if (status != PIER_OK || !opts->group)
        return status;
    if ((opts->flags & PIER_SERVE_EVERY_LOOP) && !loop->backend->shares_listeners)
        return PIER_UNSUPPORTED;
    return pier__group_check(opts->group, loop);
}

static pier_server *new_server(pier_loop *loop, const pier_server_opts *opts)
{
    size_t count = 1 + pier_group_size(opts->group);
    pier_server *server = pier__allocate_zeroed(&loop->allocator, size_for(count));
    if (!server || !pier__mutex_init(&server->lock)) {
        pier__deallocate(&loop->allocator, server, size_for(count));
        return NULL;
    }
    server->handle = (pier__handle){.type = &server_type, loop};
    server->group = opts->group;
    server->member = (pier__group_member){.close = close_member, .free = free_member};
    server->limit = opts->limit ? opts->limit : UINT64_MAX;
    server->has_single_acceptor = opts->group && !(opts->flags & PIER_SERVE_EVERY_LOOP);
    server->worker_count = server->close_waits = count;
    for (size_t i = 0; i < count; i++)
        pier__worker_init(&server->workers[i], server,
                          i ? pier_group_loop(opts->group, i - 1) : loop);
    return server;
}

/* Creates the listening sockets of all the workers, so that any failure is known before a
 * connection is served. */
static pier_status bind_listeners(pier_server *server, const pier_tcp_opts *tcp)
{
    pier_loop *loop = server->handle.loop;
    bool shares = server->group && !server->has_single_acceptor;
    pier__worker *first = &server->workers[shares ? 1 : 0];
    size_t count = shares ? pier_group_size(server->group) : 1;

    pier_status status = pier__listen_tcp(loop, &first->socket, &server->addr, tcp);
    if (status != PIER_OK)
        return status;
    first->listen_state = PIER__LISTEN_BOUND;
    pier_addr bound;
    status = pier__socket_address(loop, &first->socket, PIER__GET_LOCAL, &bound);
    server->addr.port = bound.port;
    for (size_t i = 1; i < count && status == PIER_OK; i++) {
        status =
            pier__control_run(loop, &first[i].socket,
                              &(pier__control){PIER__SHARE_LISTENER, .listener = &first->socket});
        first[i].listen_state = status == PIER_OK ? PIER__LISTEN_BOUND : PIER__NOT_LISTENING;
    }
    for (size_t i = 0; i < count && status != PIER_OK; i++) {
        if (first[i].listen_state == PIER__LISTEN_BOUND)
            pier__control_do(loop, &first[i].socket, PIER__DISCARD);
    }
    return status;
}

static pier_status start(pier_server *server, const pier_tcp_opts *tcp)
{
    pier_status status =
        pier__op_new_on(&server->handle, &keep_alive_type, NULL, NULL, &server->keep_alive_op);
    if (status != PIER_OK)
        return status;
    status = bind_listeners(server, tcp);
    if (status != PIER_OK)
        return (pier_status)pier__op_refuse(server->handle.loop, server->keep_alive_op, status);
    pier__handle_open(&server->handle);
    if (server->group)
        pier__group_add_member(server->group, &server->member);
    return PIER_OK;
}

pier_status pier_serve(pier_loop *loop, const char *host, uint16_t port,
                       const pier_server_opts *opts, pier_handler *handler, void *user,
                       pier_server **server)
{
    if (server)
        *server = NULL;
    pier_server_opts chosen;
    pier_tcp_opts tcp;
    pier_addr addr;
    pier_status status = loop && handler && server ? read_opts(loop, &chosen, opts) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier__tcp_read_opts(&tcp, chosen.tcp);
    if (status == PIER_OK)
        status = pier__addr_parse(loop->system->names->find_interface, host, port, &addr);
    if (status != PIER_OK)
        return status;

    pier_server *created = new_server(loop, &chosen);
    if (!created)
        return PIER_NO_MEMORY;
    created->addr = addr;
    created->handler = handler;
    created->user = user;
    status = start(created, &tcp);
    if (status != PIER_OK) {
        free_memory(created);
        return status;
    }
    *server = created; /* set before any handler can run */
    pier__mutex_lock(&created->lock);
    for (size_t i = 0; i < created->worker_count; i++)
        pier__worker_notify(&created->workers[i]);
    pier__mutex_unlock(&created->lock);
    return PIER_OK;
}

pier_status pier_server_addr(const pier_server *server, pier_addr *addr)
{
    if (!server || !addr)
        return PIER_INVALID;
    *addr = server->addr;
    return PIER_OK;
}

pier_status pier_server_get_stats(pier_server *server, pier_server_stats *stats)
{
    if (!server)
        return PIER_INVALID;
    pier__mutex_lock(&server->lock);
    pier_status status = pier__stats_write(stats, &server->stats, sizeof server->stats);
    pier__mutex_unlock(&server->lock);
    return status;
}

pier_status pier_server_close(pier_server *server, pier_cb *cb, void *user)
{
    return pier__handle_close(server, cb, user);
}

pier_op pier_server_shutdown(pier_server *server, pier_cb *cb, void *user)
{
    pier_op id =
        server ? pier__graceful_close(&server->handle, "server_shutdown", force_close, cb, user)
               : PIER_INVALID;
    if (id > 0)
        enter_phase(server, PIER__DRAINING);
    return id;
}
