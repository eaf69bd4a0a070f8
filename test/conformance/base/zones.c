/* IPv6 addresses whose zone is an interface's name. These tests send nothing to a link-local
 * address. */
#include "network.h"

#include <stdio.h>

static const pier_interface *loopback(void)
{
    return interface_of("127.0.0.1");
}

static const char *with_zone(const char *before, const char *zone, const char *after)
{
    char *text = scratch(PIER_HOST_SIZE);
    snprintf(text, PIER_HOST_SIZE, "%s%s%s", before, zone, after);
    return text;
}

static const char *escaped(const char *name)
{
    char *text = scratch(3 * strlen(name) + 1);
    for (size_t i = 0; name[i]; i++)
        snprintf(text + 3 * i, 4, "%%%02x", (unsigned char)name[i]);
    return text;
}

/* A simulated loop has its own interfaces, which pier_addr_parse() does not know. */
static void assert_scope(const char *host, uint32_t scope)
{
    pier_addr expected = *addr_of("fe80::1", 80);
    expected.scope = scope;
    assert_memory_equal(await_ok(pier_resolve(loop, host, 80, 0, RECORD))->addrs, &expected,
                        sizeof expected);
    assert_int_equal(resolver->both.asked, 0);
    if (os_sim_host())
        return;
    pier_addr addr;
    assert_status(pier_addr_parse(host, 80, &addr), PIER_OK);
    assert_memory_equal(&addr, &expected, sizeof expected);
}

TEST(each_listed_interface_is_a_zone_in_each_notation)
{
    const pier_result *listed = await_ok(pier_interfaces(loop, RECORD));
    for (size_t i = 0; i < listed->count; i++) {
        const pier_interface *each = &listed->interfaces[i];
        if (strchr(each->name, ':'))
            continue; /* the label of a further IPv4 address on Linux */
        assert_scope(with_zone("fe80::1%", each->name, ""), each->index);
        assert_scope(with_zone("[FE80:0:0:0:0:0:0:0001%", each->name, "]"), each->index);
        assert_scope(with_zone("[fe80::1]%", each->name, ""), each->index);
        assert_scope(with_zone("[fe80::1%25", each->name, "]"), each->index);
        assert_scope(with_zone("fe80::1%25", escaped(each->name), ""), each->index);
    }
}

TEST(a_zone_of_digits_is_an_index_even_if_it_begins_with_25)
{
    assert_scope("[fe80::1%25]", 25);
    assert_scope("[fe80::1%251]", 251);
    assert_scope("[fe80::1]%2525", 2525);
}

TEST(a_port_is_split_from_a_zone)
{
    NOT_SIMULATED("a split has no loop");
    const char *const forms[][2] = {
        {"[fe80::1%", "]"}, {"[fe80::1%25", "]"}, {"[fe80::1]%", ""}, {"fe80::1%", ""}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const char *bare = with_zone(forms[i][0], loopback()->name, forms[i][1]);
        const char *with_port = with_zone(bare, ":", "80");
        char host[PIER_HOST_SIZE];
        uint16_t port;
        assert_status(pier_host_split(bare, 7, host, &port), PIER_OK);
        assert_int_equal(port, 7);
        assert_status(pier_host_split(with_port, 7, host, &port), PIER_OK);
        assert_int_equal(port, 80);
        assert_string_equal(host, bare);
        assert_status(pier_addr_parse(with_port, 7, &(pier_addr){0}), PIER_BAD_ADDRESS);
    }
}

static void serve(void *user, pier_stream *stream)
{
    (void)user;
    pier_close(stream, NULL, NULL);
}

TEST(a_zone_that_names_no_interface_is_refused_without_a_look_up)
{
    const char *name = loopback()->name;
    assert_scope(with_zone("fe80::1%", name, ""), loopback()->index);
    const char *const hosts[] = {
        "fe80::1%no-such.0",
        "[fe80::1%25no-such.0]",
        "[fe80::1%]",
        "[fe80::1]%",
        "fe80::1%25%",
        "fe80::1%\xFF",
        with_zone("fe80::1%", name, " "),
        with_zone("fe80::1%", name, "]"),
        with_zone("[fe80::1%", name, ""),
        with_zone("fe80::1%25", name, "%00"),
        with_zone("fe80::1%25", name, "%3a1"),
        with_zone("fe80::1%", name, memset(scratch(301), 'x', 300)),
        with_zone("127.0.0.1%", name, ""),
    };
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        char host[PIER_HOST_SIZE];
        if (pier_addr_parse(hosts[i], 80, &(pier_addr){0}) != PIER_BAD_ADDRESS ||
            pier_host_split(hosts[i], 80, host, &(uint16_t){0}) != PIER_BAD_ADDRESS ||
            pier_resolve(loop, hosts[i], 80, 0, RECORD) != PIER_BAD_ADDRESS)
            fail_msg("taken for an address: \"%s\"", hosts[i]);
    }
    assert_status(pier_connect(loop, "::1%no-such.0", 80, NULL, RECORD), PIER_BAD_ADDRESS);
    assert_status(pier_listen(loop, "::1%no-such.0", 0, NULL, &(pier_listener *){0}),
                  PIER_BAD_ADDRESS);
    assert_false(pier_loop_busy(loop));
}

TEST(each_call_that_takes_a_host_takes_a_zone)
{
    NEEDS_IPV6();
    const char *host = with_zone("::1%", loopback()->name, "");
    connect_to(listen_on(host, NULL), host, NULL);
    open_udp(host, NULL);
    assert_status(pier_serve(loop, host, 0, NULL, serve, NULL, &(pier_server *){0}), PIER_OK);
}

TEST(a_group_is_joined_on_the_interface_of_its_zone)
{
    NOT_SIMULATED("it has no multicast");
    NEEDS_IPV6();
    pier_udp *udp = open_udp("::", NULL);
    const pier_addr *plain = addr_of("ff12::8001", 0);
    const pier_addr *zoned = addr_of(with_zone("ff12::8001%", loopback()->name, ""), 0);
    assert_status(pier_udp_join(udp, zoned, NULL, NULL), PIER_OK);
    assert_status(pier_udp_join(udp, plain, interface_of("::1"), NULL), PIER_ADDRESS_IN_USE);
    assert_status(pier_udp_leave(udp, plain, interface_of("::1"), NULL), PIER_OK);
}

/* Some systems need no descriptor to find an interface. */
static void assert_ok_or_short(pier_status status)
{
    if (status != PIER_OK)
        assert_status(status, PIER_NO_DESCRIPTORS);
}

TEST(a_lack_of_descriptors_does_not_pass_for_a_bad_address)
{
    NOT_SIMULATED("it needs no descriptor to find an interface");
    const char *host = with_zone("::1%", loopback()->name, "");
    char split[PIER_HOST_SIZE];
    SKIP_UNLESS(os_forbid_new_descriptors(), "no limit on descriptors");
    assert_ok_or_short(pier_addr_parse(host, 80, &(pier_addr){0}));
    assert_ok_or_short(pier_host_split(host, 80, split, &(uint16_t){0}));
    assert_ok_or_short(await(pier_resolve(loop, host, 80, 0, RECORD))->status);
    await_status(pier_connect(loop, host, 80, NULL, RECORD), PIER_NO_DESCRIPTORS);
    assert_status(pier_listen(loop, host, 0, NULL, &(pier_listener *){0}), PIER_NO_DESCRIPTORS);
    os_restore_limits();
    assert_int_equal(await_ok(pier_resolve(loop, host, 80, 0, RECORD))->addrs->scope,
                     loopback()->index);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED_CASE(each_listed_interface_is_a_zone_in_each_notation),
        SCRIPTED_CASE(a_zone_of_digits_is_an_index_even_if_it_begins_with_25),
        SCRIPTED_CASE(a_port_is_split_from_a_zone),
        SCRIPTED_CASE(a_zone_that_names_no_interface_is_refused_without_a_look_up),
        SCRIPTED_CASE(each_call_that_takes_a_host_takes_a_zone),
        SCRIPTED_CASE(a_group_is_joined_on_the_interface_of_its_zone),
        SCRIPTED_CASE(a_lack_of_descriptors_does_not_pass_for_a_bad_address),
    };
    return cmocka_run_group_tests(tests, warm_up_network, NULL);
}
