/* Addresses, datagram sockets, and the scripted resolver. */
#include "network.h"

#include <stdio.h>

const pier_addr *addr_of(const char *host, uint16_t port)
{
    pier_addr *addr = scratch(sizeof *addr);
    assert_status(pier_addr_parse(host, port, addr), PIER_OK);
    return addr;
}

void assert_addr_at(const pier_addr *actual, const char *host, uint16_t port, const char *file,
                    int line)
{
    const pier_addr *expected = addr_of(host, port);
    char texts[2][PIER_ADDR_TEXT_SIZE];
    _assert_string_equal(pier_addr_format(actual, texts[0]), pier_addr_format(expected, texts[1]),
                         file, line);
    _assert_memory_equal(actual, expected, sizeof *actual, file, line);
}

bool is_local(const char *host)
{
    pier_udp *udp;
    if (pier_udp_open(loop, host, 0, NULL, &udp) != PIER_OK)
        return false;
    close_udp(udp);
    return true;
}

const pier_interface *interface_of(const char *host)
{
    const pier_result *listed = await_ok(pier_interfaces(loop, RECORD));
    size_t i = 0;
    while (i < listed->count &&
           memcmp(&listed->interfaces[i].addr, addr_of(host, 0), sizeof(pier_addr)) != 0)
        i++;
    assert_true(i < listed->count);
    return &listed->interfaces[i];
}

pier_udp *open_udp(const char *host, const pier_udp_opts *opts)
{
    pier_udp *udp;
    assert_status(pier_udp_open(loop, host, 0, opts, &udp), PIER_OK);
    return udp;
}

const pier_addr *addr_of_socket(pier_udp *udp)
{
    pier_addr *addr = scratch(sizeof *addr);
    assert_status(pier_udp_local_addr(udp, addr), PIER_OK);
    return addr;
}

uint16_t udp_port_of(pier_udp *udp)
{
    return addr_of_socket(udp)->port;
}

void close_udp(pier_udp *udp)
{
    pier_op *closed = new_tag();
    assert_status(pier_udp_close(udp, record_tagged, closed), PIER_OK);
    await_ok(*closed);
}

uint32_t udp_option(pier_udp *udp, pier_udp_option option)
{
    uint32_t value;
    assert_status(pier_udp_get(udp, option, &value), PIER_OK);
    return value;
}

void send_datagram(pier_udp *from, const char *text, const char *host, pier_udp *to)
{
    const pier_result *sent =
        await_ok(pier_udp_send(from, text, strlen(text), addr_of(host, udp_port_of(to)), RECORD));
    assert_ptr_equal(sent->udp, from);
    assert_int_equal(sent->count, 1);
    assert_int_equal(sent->bytes, strlen(text));
}

const pier_datagram *expect_datagram(pier_udp *udp, const char *text)
{
    enum { ROOM = 256 };
    char *got = scratch(ROOM + 1);
    const pier_result *read =
        await_ok(pier_timeout(loop, pier_udp_read(udp, got, ROOM, RECORD), TEST_TIMEOUT / 4));
    assert_string_equal(got, text);
    assert_int_equal(read->count, 1);
    assert_int_equal(read->datagrams->size, strlen(text));
    assert_int_equal(read->datagrams->flags, 0);
    return read->datagrams;
}

script *resolver;
pier_resolver resolver_hook;

void make_hang(answer *which)
{
    NEEDS_THREADS();
    which->hangs = true;
}

void answer_with(answer *which, const char *hosts)
{
    char host[PIER_ADDR_TEXT_SIZE];
    which->count = 0;
    for (int length; sscanf(hosts, "%71s%n", host, &length) == 1; hosts += length)
        which->addrs[which->count++] = *addr_of(host, 0);
}

static void note_question(script *self, const char *name, uint32_t family, pier_addr addr)
{
    while (atomic_exchange(&self->writing, true))
        os_sleep(MS);
    snprintf(self->name, sizeof self->name, "%s", name);
    self->family = family;
    self->addr = addr;
    self->writing = false;
}

static void consider(answer *which)
{
    which->asked++;
    while (which->hangs)
        os_sleep(MS);
}

static pier_status conclude(answer *which)
{
    pier_status status = which->status;
    which->answered++;
    return status;
}

static pier_status resolve(void *context, const char *name, uint32_t family,
                           pier_addr addrs[PIER_MAX_ADDRS], size_t *count)
{
    script *self = context;
    answer *which = family ? &self->single : &self->both;
    note_question(self, name, family, (pier_addr){0});
    consider(which);
    memcpy(addrs, which->addrs, sizeof which->addrs);
    *count = which->count;
    return conclude(which);
}

static pier_status reverse(void *context, const pier_addr *addr, char name[PIER_NAME_SIZE])
{
    script *self = context;
    note_question(self, "", 0, *addr);
    consider(&self->reverse);
    if (self->reverse.name) {
        size_t size = strlen(self->reverse.name) + 1;
        memcpy(name, self->reverse.name, size < PIER_NAME_SIZE ? size : PIER_NAME_SIZE);
    }
    return conclude(&self->reverse);
}

int scripted_set_up(void **state)
{
    /* A look-up can outlive its test, so no script is used twice. */
    static script scripts[64];
    static size_t used;
    assert_true(used < COUNT_OF(scripts));
    resolver = &scripts[used++];
    resolver_hook = (pier_resolver){resolve, reverse, resolver};
    fixture_set_up(state);
    replace_loop((pier_loop_opts){.resolver = &resolver_hook});
    return 0;
}

int scripted_tear_down(void **state)
{
    free_loop();
    answer *all[] = {&resolver->both, &resolver->single, &resolver->reverse};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        all[i]->hangs = false;
        while (all[i]->answered < all[i]->asked)
            os_sleep(MS);
    }
    return fixture_tear_down(state);
}

static void ignore(void *user, const pier_result *result)
{
    (void)user;
    (void)result;
}

int warm_up_network(void **state)
{
    (void)state;
    pier_loop *own;
    assert_status(pier_loop_new(NULL, &own), PIER_OK);
    pier_addr loopback;
    pier_addr_parse("127.0.0.1", 0, &loopback);
    assert_true(pier_resolve(own, "localhost", 0, PIER_IPV4, ignore, NULL) > 0);
    assert_true(pier_resolve_reverse(own, &loopback, ignore, NULL) > 0);
    assert_true(pier_interfaces(own, ignore, NULL) > 0);
    pier_loop_run(own);
    pier_loop_free(own);
    return 0;
}
