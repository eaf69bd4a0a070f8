/* Name look-ups, and the list of interfaces. The system's resolver is asked only about localhost
 * and 127.0.0.1. */
#include "network.h"

#include <stdio.h>

#define NAME "pier.test"

static pier_op resolve(const char *host)
{
    return pier_resolve(loop, host, 80, 0, RECORD);
}

static pier_op reverse(void)
{
    return pier_resolve_reverse(loop, addr_of("127.0.0.1", 80), RECORD);
}

static pier_op list_interfaces(void)
{
    return pier_interfaces(loop, RECORD);
}

/* Returns a name of `length` characters, with a dot after every `label` letters. */
static char *long_name(size_t length, size_t label)
{
    char *name = scratch(length + 2);
    for (size_t i = 0; i < length; i++)
        name[i] = i % (label + 1) == label ? '.' : 'a';
    return name;
}

static void assert_asked_as(const char *host, const char *ascii)
{
    await_ok(resolve(host));
    assert_string_equal(resolver->name, ascii);
}

/* Starts a look-up and runs the loop until it hangs in the resolver. */
static pier_op hang(void)
{
    size_t before = resolver->both.asked;
    make_hang(&resolver->both);
    pier_op op = resolve(NAME);
    RUN_UNTIL(resolver->both.asked > before);
    return op;
}

static pier_pool *use_pool(uint32_t lookup_threads)
{
    pier_pool *pool;
    assert_status(
        pier_pool_new(PIER_OPTS(pier_pool_opts, .threads = 2, .lookup_threads = lookup_threads,
                                .allocator = &counting_allocator),
                      &pool),
        PIER_OK);
    replace_loop((pier_loop_opts){.pool = pool, .resolver = &resolver_hook});
    return pool;
}

TEST(the_system_knows_localhost)
{
    const pier_result *found = await_ok(pier_resolve(loop, "localhost", 443, PIER_IPV4, RECORD));
    assert_int_equal(found->count, 1);
    assert_addr(found->addrs, "127.0.0.1", 443);
    assert_null(found->text);

    found = await_ok(resolve("LocalHost"));
    assert_in_range(found->count, 1, 2);
    for (size_t i = 0; i < found->count; i++)
        assert_addr(&found->addrs[i], found->addrs[i].family == PIER_IPV4 ? "127.0.0.1" : "::1",
                    80);
}

TEST(the_system_has_a_name_for_the_loopback_address)
{
    const pier_result *found = await_ok(reverse());
    assert_true(strlen(found->text) > 0);
    assert_status(pier_addr_parse(found->text, 0, &(pier_addr){0}), PIER_BAD_ADDRESS);
    assert_null(found->addrs);
    assert_int_equal(found->count, 0);
}

TEST(a_numeric_host_needs_no_look_up_and_no_thread)
{
    const char *const hosts[] = {"127.0.0.1", "::1", "[::1]", "fe80::1%3", "::ffff:127.0.0.9"};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        pier_op op = resolve(hosts[i]);
        assert_null(outcome_of(op));
        assert_int_equal(await_ok(op)->count, 1);
        assert_addr(await(op)->addrs, hosts[i], 80);
    }
    await_ok(pier_resolve(loop, "::1", 0, PIER_IPV6, RECORD));
    await_status(pier_resolve(loop, "::1", 0, PIER_IPV4, RECORD), PIER_UNKNOWN_HOST);
    await_status(pier_resolve(loop, "127.0.0.1", 0, PIER_IPV6, RECORD), PIER_UNKNOWN_HOST);
    assert_int_equal(resolver->both.asked + resolver->single.asked, 0);
    assert_int_equal(stats().pool_threads, 0);
}

TEST(addresses_keep_their_order_get_the_port_and_come_once)
{
    answer_with(&resolver->both, "127.0.0.2 ::1 127.0.0.2 127.0.0.1 ::1 ::1 ::1");
    resolver->both.addrs[4].port = 7;
    resolver->both.addrs[5] = (pier_addr){PIER_IPV6, .ip = {[10] = 0xff, 0xff, 127, 0, 0, 1}};
    resolver->both.addrs[6].family = 99;
    char host[] = NAME;
    pier_op op = resolve(host);
    memset(host, 'x', sizeof host); /* it was copied */

    const pier_result *found = await_ok(op);
    assert_string_equal(resolver->name, NAME);
    assert_int_equal(found->count, 3);
    assert_addr(&found->addrs[0], "127.0.0.2", 80);
    assert_addr(&found->addrs[1], "::1", 80);
    assert_addr(&found->addrs[2], "127.0.0.1", 80);
}

TEST(only_the_family_that_was_asked_for_comes)
{
    answer_with(&resolver->single, "127.0.0.1 ::1");
    const uint32_t families[] = {PIER_IPV4, PIER_IPV6};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const pier_result *found = await_ok(pier_resolve(loop, NAME, 0, families[i], RECORD));
        assert_int_equal(resolver->family, families[i]);
        assert_int_equal(found->count, 1);
        assert_int_equal(found->addrs->family, families[i]);
    }
    answer_with(&resolver->single, "::1");
    await_status(pier_resolve(loop, NAME, 0, PIER_IPV4, RECORD), PIER_UNKNOWN_HOST);
}

TEST(a_look_up_gives_at_most_64_addresses)
{
    for (size_t i = 0; i < PIER_MAX_ADDRS; i++)
        resolver->both.addrs[i] = (pier_addr){PIER_IPV4, .ip = {127, 0, 1, (uint8_t)i}};
    resolver->both.count = 1000;
    const pier_result *found = await_ok(resolve(NAME));
    assert_int_equal(found->count, PIER_MAX_ADDRS);
    assert_addr(&found->addrs[PIER_MAX_ADDRS - 1], "127.0.1.63", 80);
}

TEST(a_failure_is_an_unknown_host_or_a_failed_look_up)
{
    /* The resolver succeeds, but returns no address. */
    await_status(resolve(NAME), PIER_UNKNOWN_HOST);
    await_status(reverse(), PIER_UNKNOWN_HOST);

    const pier_status given[] = {
        PIER_UNKNOWN_HOST, PIER_LOOKUP_FAILED, PIER_CANCELLED, PIER_CLOSED, 1, 2, INT32_MIN};
    answer_with(&resolver->both, "127.0.0.1");
    resolver->reverse.name = NAME;
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        pier_status expected = i == 0 ? PIER_UNKNOWN_HOST : PIER_LOOKUP_FAILED;
        resolver->both.status = resolver->reverse.status = given[i];
        const pier_result *failed = await_status(resolve(NAME), expected);
        assert_null(failed->addrs);
        assert_int_equal(failed->count, 0);
        assert_null(await_status(reverse(), expected)->text);
    }
}

TEST(what_can_be_no_name_is_refused_before_any_look_up)
{
    char *padded = memset(scratch(301), ' ', 300);
    memcpy(padded, "127.0.0.1", sizeof "127.0.0.1" - 1);
    char *extended = long_name(300, 9);
    memcpy(extended, "127.0.0.1", sizeof "127.0.0.1" - 1);
    char *too_long = long_name(60, 63); /* in Punycode this exceeds 63 bytes */
    memcpy(too_long, "\xC3\xBC", sizeof "\xC3\xBC" - 1);
    const char *const hosts[] = {
        "",
        ".",
        ".a",
        "a..b",
        "a..",
        padded,
        extended,
        too_long,
        long_name(254, 50),
        long_name(64, 64),
        /* Truncated, stray and overlong sequences, a surrogate, a value beyond Unicode, a control
         * character and a no-break space. */
        "caf\xC3",
        "\xE6\x96.test",
        "\xF0\x9F\x9A",
        "\x80.test",
        "\xC0\xAE",
        "\xE0\x83\xBC",
        "\xED\xA0\x80",
        "\xF4\x90\x80\x80",
        "\xFF",
        "a\xC2\x85",
        "a\xC2\xA0",
        "a b",
        "a\n",
        "a/b",
        "a:80",
        "me@a",
        "*.a",
        "[a]",
        "a%1",
        "a\x7F",
        "1",
        "127.1",
        "127.0.0.1.",
        "256.0.0.1",
        "0177.0.0.1",
        "0x7F000001",
        "a.0x1",
        "1.2.3.4.5",
    };
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        if (resolve(hosts[i]) != PIER_BAD_ADDRESS ||
            pier_connect(loop, hosts[i], 80, NULL, RECORD) != PIER_BAD_ADDRESS)
            fail_msg("taken for a name: number %d, \"%s\"", (int)i, hosts[i]);
    }
    assert_false(pier_loop_busy(loop));
    assert_int_equal(stats().pool_threads, 0);
}

TEST(a_name_may_reach_each_limit)
{
    answer_with(&resolver->both, "127.0.0.1");
    char *rooted = long_name(253, 63);
    rooted[253] = '.';
    const char *const hosts[] = {"a",   "a.",  "_sip._udp.x-y.test", "1.2.3.a",
                                 "4x",  "0xg", long_name(63, 63),    long_name(253, 63),
                                 rooted};
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        assert_asked_as(hosts[i], hosts[i]);
    assert_asked_as("Pier.TEST", NAME);
}

/* The expected values are those of Python's punycode codec. */
TEST(a_name_beyond_ascii_is_asked_for_in_punycode)
{
    answer_with(&resolver->both, "127.0.0.1");
    assert_asked_as("bücher.test", "xn--bcher-kva.test");
    assert_asked_as("ü.test", "xn--tda.test");
    assert_asked_as("a.münchen-ost.test.", "a.xn--mnchen-ost-9db.test.");
    assert_asked_as("例え.テスト", "xn--r8jz45g.xn--zckzah");
    assert_asked_as("почемужеонинеговорятпорусски.test",
                    "xn--b1abfaaepdrnnbgefbadotcwatmq2g4l.test");
    assert_asked_as("3年b組金八先生.test", "xn--3b-ww4c5e180e575a65lsy2b.test");
    assert_asked_as("🚢⚓.test", "xn--r7h5380o.test");
}

TEST(a_reverse_look_up_gets_the_plain_address_and_its_text_is_terminated)
{
    resolver->reverse.name = NAME;
    pier_addr mapped = {PIER_IPV6, 7, .ip = {[10] = 0xff, 0xff, 127, 0, 0, 9}};
    pier_op op = pier_resolve_reverse(loop, &mapped, RECORD);
    mapped = (pier_addr){0}; /* it was copied */
    assert_string_equal(await_ok(op)->text, NAME);
    assert_addr(&resolver->addr, "127.0.0.9", 7);

    resolver->reverse.name = long_name(300, 9);
    assert_int_equal(strlen(await_ok(reverse())->text), PIER_NAME_SIZE - 1);
}

TEST(the_system_answers_what_a_hook_leaves_out)
{
    resolver->reverse.name = NAME;
    answer_with(&resolver->single, "127.0.0.9");
    replace_loop(
        (pier_loop_opts){.resolver = &(pier_resolver){NULL, resolver_hook.reverse, resolver}});
    assert_addr(await_ok(pier_resolve(loop, "localhost", 1, PIER_IPV4, RECORD))->addrs, "127.0.0.1",
                1);
    assert_string_equal(await_ok(reverse())->text, NAME);

    replace_loop(
        (pier_loop_opts){.resolver = &(pier_resolver){resolver_hook.resolve, NULL, resolver}});
    assert_addr(await_ok(pier_resolve(loop, "localhost", 1, PIER_IPV4, RECORD))->addrs, "127.0.0.9",
                1);
    assert_string_not_equal(await_ok(reverse())->text, NAME);
}

TEST(a_look_up_that_hangs_ends_at_a_cancel_or_its_deadline)
{
    pier_op op = hang();
    pier_cancel(loop, op);
    assert_null(await_status(op, PIER_CANCELLED)->addrs);
    await_status(pier_timeout(loop, hang(), 10 * MS), PIER_TIMED_OUT);

    make_hang(&resolver->reverse);
    op = reverse();
    RUN_UNTIL(resolver->reverse.asked == 1);
    assert_null(await_status(pier_timeout(loop, op, 10 * MS), PIER_TIMED_OUT)->text);
    assert_false(pier_loop_busy(loop));
    assert_int_equal(resolver->both.answered + resolver->reverse.answered, 0);

    /* The late answers must not wake the loop. */
    resolver->both.hangs = resolver->reverse.hangs = false;
    RUN_UNTIL(resolver->both.answered == 2 && resolver->reverse.answered == 1);
    assert_loop_sleeps();
}

static pier_status succeed(void *user, const pier_job *job)
{
    (void)user;
    (void)job;
    return PIER_OK;
}

TEST(while_every_look_up_hangs_files_and_jobs_finish_and_deadlines_are_met)
{
    enum { LOOKUPS = 40, DEFAULT_THREADS = 4 };
    pier_op ops[LOOKUPS];
    make_hang(&resolver->both);
    for (size_t i = 0; i < LOOKUPS; i++)
        ops[i] = resolve(NAME);
    RUN_UNTIL(resolver->both.asked == DEFAULT_THREADS);

    make_file("file", "data", 4);
    expect_file("file", "data", 4);
    await_ok(pier_job_start(loop, succeed, RECORD));
    await_ok(list_interfaces());
    await_ok(resolve("127.0.0.1"));
    assert_int_equal(stats().pool_backlog, LOOKUPS - DEFAULT_THREADS);

    for (size_t i = 0; i < LOOKUPS; i++)
        pier_timeout(loop, ops[i], 20 * MS);
    for (size_t i = 0; i < LOOKUPS; i++)
        await_status(ops[i], PIER_TIMED_OUT);
    assert_int_equal(resolver->both.asked, DEFAULT_THREADS);
    assert_int_equal(resolver->both.answered, 0);
    assert_int_equal(stats().pool_backlog, 0);
}

static pier_status wait_for_cancel(void *user, const pier_job *job)
{
    (void)user;
    while (!pier_job_cancelled(job))
        os_sleep(MS);
    return PIER_CANCELLED;
}

TEST(jobs_that_fill_the_pool_hold_no_look_up_back)
{
    NEEDS_THREADS();
    for (int i = 0; i < 8; i++)
        assert_true(pier_job_start(loop, wait_for_cancel, NULL, NULL) > 0);
    answer_with(&resolver->both, "127.0.0.1");
    await_ok(resolve(NAME));
}

TEST(a_thread_that_was_given_up_on_counts_until_it_returns_and_then_serves_again)
{
    pier_pool_free(use_pool(1));
    answer_with(&resolver->both, "127.0.0.1");
    await_status(pier_timeout(loop, hang(), 0), PIER_TIMED_OUT);
    pier_op next = resolve(NAME);
    run_for(30 * MS);
    assert_int_equal(resolver->both.asked, 1);
    resolver->both.hangs = false;
    await_ok(next);
    assert_int_equal(stats().pool_threads, 1);
}

TEST(freeing_the_loop_waits_for_no_look_up)
{
    pier_pool_free(use_pool(1));
    pier_op running = hang();
    pier_op waiting = resolve(NAME);
    pier_loop_step(loop, 0);
    pier_op unsent = reverse();
    free_loop();
    await_status(running, PIER_CLOSED);
    await_status(waiting, PIER_CLOSED);
    await_status(unsent, PIER_CLOSED);
    assert_int_equal(resolver->both.answered, 0);
    assert_int_equal(bytes_allocated(), 0);
}

TEST(a_shared_pool_outlasts_a_loop_whose_look_up_hangs)
{
    NEEDS_THREADS();
    pier_pool *pool = use_pool(2);
    answer_with(&resolver->single, "127.0.0.1");
    hang();
    replace_loop((pier_loop_opts){.pool = pool, .resolver = &resolver_hook});
    pier_pool_free(pool);
    await_ok(pier_resolve(loop, NAME, 0, PIER_IPV4, RECORD));
    resolver->both.hangs = false;
    await_status(resolve(NAME), PIER_UNKNOWN_HOST);
}

TEST(look_ups_that_race_their_cancels_end_once)
{
    uint64_t seed = 1;
    answer_with(&resolver->both, "127.0.0.1");
    for (int round = 0; round < 100; round++) {
        pier_op ops[8];
        for (size_t i = 0; i < COUNT_OF(ops); i++)
            ops[i] = resolve(NAME);
        for (size_t i = 0; i < COUNT_OF(ops); i++) {
            if (random_below(&seed, 2))
                pier_loop_step(loop, 0);
            pier_cancel(loop, ops[i]);
        }
        for (size_t i = 0; i < COUNT_OF(ops); i++) {
            const pier_result *result = await(ops[i]);
            assert_status(result->status, result->count == 1 ? PIER_OK : PIER_CANCELLED);
        }
    }
}

TEST(without_a_thread_a_look_up_says_so)
{
    SKIP_UNLESS(os_forbid_new_threads(), "no way to forbid threads");
    await_status(resolve(NAME), PIER_NO_THREADS);
    os_restore_limits();
    await_status(resolve(NAME), PIER_UNKNOWN_HOST);
}

static pier_op resolve_name(void)
{
    return resolve(NAME);
}

TEST(a_lack_of_memory_is_a_status_and_leaks_nothing)
{
    pier_op (*const starts[])(void) = {resolve_name, reverse, list_interfaces};
    answer_with(&resolver->both, "127.0.0.1");
    resolver->reverse.name = NAME;
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        size_t successes = 0;
        for (bool failed = true; failed; successes++) {
            replace_loop((pier_loop_opts){.resolver = &resolver_hook});
            fail_allocations_after(successes);
            pier_op op = starts[i]();
            pier_op status = op < 0 ? op : await(op)->status;
            failed = allow_allocations();
            assert_status(status, failed ? PIER_NO_MEMORY : PIER_OK);
        }
        assert_true(successes > 1);
    }
}

TEST(misuse_is_refused)
{
    const pier_addr *addr = addr_of("127.0.0.1", 0);
    assert_status(pier_resolve(NULL, NAME, 0, 0, RECORD), PIER_INVALID);
    assert_status(pier_resolve(loop, NULL, 0, 0, RECORD), PIER_INVALID);
    assert_status(pier_resolve(loop, NAME, 0, 5, RECORD), PIER_INVALID);
    assert_status(pier_resolve(loop, NAME, 0, 0, NULL, NULL), PIER_INVALID);
    assert_status(pier_resolve_reverse(NULL, addr, RECORD), PIER_INVALID);
    assert_status(pier_resolve_reverse(loop, NULL, RECORD), PIER_INVALID);
    assert_status(pier_resolve_reverse(loop, &(pier_addr){0}, RECORD), PIER_INVALID);
    assert_status(pier_resolve_reverse(loop, addr, NULL, NULL), PIER_INVALID);
    assert_status(pier_interfaces(NULL, RECORD), PIER_INVALID);
    assert_status(pier_interfaces(loop, NULL, NULL), PIER_INVALID);
    assert_false(pier_loop_busy(loop));
}

TEST(the_loopback_interface_is_listed)
{
    const uint32_t flags = PIER_INTERFACE_UP | PIER_INTERFACE_LOOPBACK;
    const pier_interface *ipv4 = interface_of("127.0.0.1");
    assert_int_equal(ipv4->flags & flags, flags);
    assert_int_equal(ipv4->prefix, 8);
    assert_memory_equal(ipv4->hardware, scratch(6), 6);

    NEEDS_IPV6();
    const pier_interface *ipv6 = interface_of("::1");
    assert_int_equal(ipv6->flags & flags, flags);
    assert_int_equal(ipv6->prefix, 128);
    assert_string_equal(ipv6->name, ipv4->name);
}

TEST(every_interface_is_a_well_formed_value)
{
    const pier_result *listed = await_ok(list_interfaces());
    assert_true(listed->count > 0);
    for (size_t i = 0; i < listed->count; i++) {
        const pier_interface *one = &listed->interfaces[i];
        bool is_ipv6 = one->addr.family == PIER_IPV6;
        bool is_link_local = is_ipv6 && one->addr.ip[0] == 0xfe && one->addr.ip[1] >> 6 == 2;
        assert_true(is_ipv6 || one->addr.family == PIER_IPV4);
        assert_true(*one->name && memchr(one->name, '\0', sizeof one->name));
        assert_true(one->index > 0);
        assert_int_equal(one->addr.port, 0);
        assert_true(!is_link_local || one->addr.scope == one->index);
        assert_true(one->prefix <= (is_ipv6 ? 128U : 32U));
        assert_memory_equal(one->reserved, scratch(sizeof one->reserved), sizeof one->reserved);
    }
}

TEST(a_listing_can_be_cancelled_or_outlived)
{
    pier_op op = list_interfaces();
    pier_cancel(loop, op);
    assert_null(await_status(op, PIER_CANCELLED)->interfaces);
    op = list_interfaces();
    free_loop();
    assert_int_equal(await_status(op, PIER_CLOSED)->count, 0);
}

static pier_op canonical(const char *host)
{
    return pier_resolve_canonical(loop, host, RECORD);
}

TEST(the_system_has_a_canonical_name_for_localhost)
{
    const pier_result *found = await_ok(canonical("LocalHost."));
    char ascii[PIER_NAME_SIZE];
    assert_status(pier_host_to_ascii(found->text, ascii), PIER_OK);
    assert_string_equal(found->text, ascii);
    assert_true(ascii[strlen(ascii) - 1] != '.');
    assert_null(found->addrs);
    assert_int_equal(found->count, 0);
}

TEST(with_a_hook_a_name_that_has_an_address_is_its_own_canonical_name)
{
    answer_with(&resolver->both, "127.0.0.1");
    assert_string_equal(await_ok(canonical("Pier.TEST."))->text, NAME);
    assert_string_equal(resolver->name, NAME ".");
    resolver->both.status = PIER_UNKNOWN_HOST;
    assert_null(await_status(canonical(NAME), PIER_UNKNOWN_HOST)->text);
    resolver->both.status = PIER_DENIED;
    await_status(canonical(NAME), PIER_LOOKUP_FAILED);
}

TEST(a_canonical_look_up_that_hangs_ends_at_a_cancel)
{
    make_hang(&resolver->both);
    pier_op op = canonical(NAME);
    RUN_UNTIL(resolver->both.asked > 0);
    pier_cancel(loop, op);
    assert_null(await_status(op, PIER_CANCELLED)->text);
}

TEST(only_a_host_name_has_a_canonical_name)
{
    const char *const hosts[] = {"127.0.0.1", "::1", "", "two words", long_name(254, 50)};
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        assert_int_equal(canonical(hosts[i]), PIER_BAD_ADDRESS);
    assert_int_equal(canonical(NULL), PIER_INVALID);
    assert_int_equal(pier_resolve_canonical(NULL, NAME, RECORD), PIER_INVALID);
    assert_int_equal(pier_resolve_canonical(loop, NAME, NULL, NULL), PIER_INVALID);
    assert_int_equal(resolver->both.asked, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_system_knows_localhost),
        CASE(the_system_has_a_name_for_the_loopback_address),
        CASE(the_system_has_a_canonical_name_for_localhost),
        SCRIPTED_CASE(with_a_hook_a_name_that_has_an_address_is_its_own_canonical_name),
        SCRIPTED_CASE(a_canonical_look_up_that_hangs_ends_at_a_cancel),
        SCRIPTED_CASE(only_a_host_name_has_a_canonical_name),
        SCRIPTED_CASE(a_numeric_host_needs_no_look_up_and_no_thread),
        SCRIPTED_CASE(addresses_keep_their_order_get_the_port_and_come_once),
        SCRIPTED_CASE(only_the_family_that_was_asked_for_comes),
        SCRIPTED_CASE(a_look_up_gives_at_most_64_addresses),
        SCRIPTED_CASE(a_failure_is_an_unknown_host_or_a_failed_look_up),
        SCRIPTED_CASE(what_can_be_no_name_is_refused_before_any_look_up),
        SCRIPTED_CASE(a_name_may_reach_each_limit),
        SCRIPTED_CASE(a_name_beyond_ascii_is_asked_for_in_punycode),
        SCRIPTED_CASE(a_reverse_look_up_gets_the_plain_address_and_its_text_is_terminated),
        SCRIPTED_CASE(the_system_answers_what_a_hook_leaves_out),
        SCRIPTED_CASE(a_look_up_that_hangs_ends_at_a_cancel_or_its_deadline),
        SCRIPTED_CASE(while_every_look_up_hangs_files_and_jobs_finish_and_deadlines_are_met),
        SCRIPTED_CASE(jobs_that_fill_the_pool_hold_no_look_up_back),
        SCRIPTED_CASE(a_thread_that_was_given_up_on_counts_until_it_returns_and_then_serves_again),
        SCRIPTED_CASE(freeing_the_loop_waits_for_no_look_up),
        SCRIPTED_CASE(a_shared_pool_outlasts_a_loop_whose_look_up_hangs),
        SCRIPTED_CASE(look_ups_that_race_their_cancels_end_once),
        SCRIPTED_CASE(without_a_thread_a_look_up_says_so),
        SCRIPTED_CASE(a_lack_of_memory_is_a_status_and_leaks_nothing),
        SCRIPTED_CASE(misuse_is_refused),
        SCRIPTED_CASE(the_loopback_interface_is_listed),
        SCRIPTED_CASE(every_interface_is_a_well_formed_value),
        SCRIPTED_CASE(a_listing_can_be_cancelled_or_outlived),
    };
    return cmocka_run_group_tests(tests, warm_up_network, NULL);
}
