/* TLS on the simulator. */
#include "certificates.h"
#include "simulation.h"

static uint64_t history_of_tls(uint64_t seed, const pier_identity *identity)
{
    SIMULATE(.seed = seed, .faults = PIER_SIM_TIMING_FAULTS);
    pair ends =
        handshake_ok(CLIENT(.trust = identity->certificate), "a.test", SERVER(AS(identity)));
    pier_write(ends.client, patterned(MIB), MIB, NULL, NULL);
    pier_shutdown(ends.client, NULL, NULL);
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), MIB);
    return pier_sim_digest(sim);
}

/* OpenSSL's random numbers do not come from the seed, but the history records only the sizes of
 * data. */
TEST(with_signatures_of_one_size_a_seed_has_one_history)
{
    pier_identity identity = ISSUE("a", "DNS:a.test", .rsa_bits = 2048);
    for (uint64_t seed = 0; seed < 10; seed++) {
        uint64_t digest = history_of_tls(seed, &identity);
        assert_true(history_of_tls(seed, &identity) == digest);
    }
}

static bool resumes(pier_tls *client, pier_tls *server)
{
    pair ends =
        check_exchange(await_pair(start_handshakes(memory_pair(), client, "a.test", server)));
    return info_of(ends.server).resumed;
}

static void pass_minutes(pier_time minutes)
{
    await_ok(pier_timer(loop, minutes * 60 * PIER_SECOND, RECORD));
}

/* OpenSSL dates sessions by the real clock, so here only the expiry of a key can reject a
 * ticket. */
TEST(a_ticket_key_issues_tickets_for_two_hours_and_opens_them_for_two_more)
{
    pier_identity identity = ISSUE("a", "DNS:a.test");
    IN_EACH_VERSION(version) {
        SIMULATE(.seed = 1);
        pier_tls *server = SERVER(AS(&identity));
        pier_tls *clients[4];
        for (size_t i = 0; i < COUNT_OF(clients); i++)
            clients[i] = CLIENT(.trust = identity.certificate, .flags = *version);
        assert_false(resumes(clients[0], server));
        pass_minutes(119);
        assert_false(resumes(clients[1], server));
        pass_minutes(2);
        assert_false(resumes(clients[2], server));
        assert_false(resumes(clients[3], server));
        pass_minutes(118);
        assert_true(resumes(clients[0], server));
        pass_minutes(1);
        assert_false(resumes(clients[1], server));
        assert_true(resumes(clients[2], server));
        pass_minutes(24 * 60);
        assert_false(resumes(clients[3], server));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_CASE(with_signatures_of_one_size_a_seed_has_one_history),
        SIM_CASE(a_ticket_key_issues_tickets_for_two_hours_and_opens_them_for_two_more),
    };
    return cmocka_run_group_tests(tests, set_up_for_tls, NULL);
}
