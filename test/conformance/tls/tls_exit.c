/* A process can exit while other threads use TLS. To test that, this program runs itself as a
 * child. */
#include "certificates.h"
#include "children.h"
#include "files.h"

#include <openssl/rand.h>

#include <stdatomic.h>
#include <stdlib.h>

enum { EXIT_CODE = 7, THREADS = 2, ROUNDS = 5 };

static pier_identity own;
static pier_tls *client, *server;
static atomic_size_t handshakes_done, updates_done;

static void require(bool holds)
{
    if (!holds)
        _Exit(EXIT_FAILURE);
}

static void on_handshake(void *user, const pier_result *result)
{
    (void)user;
    require(result->status == PIER_OK);
    pier_flush_close(result->stream, NULL, NULL);
    handshakes_done++;
}

static pier_status update(void *user, const pier_job *job)
{
    (void)user, (void)job;
    require(pier_tls_update(server, PIER_OPTS(pier_tls_opts, AS(&own))) == PIER_OK);
    updates_done++;
    return PIER_OK;
}

static void handshake_for_ever(void *unused)
{
    (void)unused;
    pier_loop *its_loop;
    require(pier_loop_new(NULL, &its_loop) == PIER_OK);
    for (;;) {
        pair ends;
        require(pier_memory_pair(its_loop, &ends.client, &ends.server) == PIER_OK &&
                pier_tls_start(ends.client, client, "a.test", on_handshake, NULL) > 0 &&
                pier_tls_accept(ends.server, server, on_handshake, NULL) > 0 &&
                pier_job_start(its_loop, update, NULL, NULL) > 0 &&
                pier_loop_run(its_loop) == PIER_OK);
    }
}

static void await_more_work(void)
{
    size_t handshakes_wanted = handshakes_done + ROUNDS;
    size_t updates_wanted = updates_done + ROUNDS;
    for (pier_time start = os_clock();
         handshakes_done < handshakes_wanted || updates_done < updates_wanted; os_sleep(MS))
        require(os_clock() - start < TEST_TIMEOUT);
}

static int exit_among_handshakes(const char *path, bool uses_openssl_first)
{
    /* Exit handlers run in reverse, so this one runs after any that OpenSSL adds below. */
    require(atexit(await_more_work) == 0);
    require(!uses_openssl_first || RAND_bytes((unsigned char[1]){0}, 1) == 1);
    own.certificate.path = path;
    require(pier_tls_server_new(PIER_OPTS(pier_tls_opts, AS(&own)), &server) == PIER_OK &&
            pier_tls_client_new(PIER_OPTS(pier_tls_opts, .trust.path = path), &client) == PIER_OK);
    for (int i = 0; i < THREADS; i++)
        os_thread_start(handshake_for_ever, NULL);
    await_more_work();
    return EXIT_CODE;
}

static void expect_clean_exit(const char *first_user)
{
    pier_identity made = ISSUE("a", "DNS:a.test");
    make_text("own.pem", text_of(made.certificate.text, made.key.text));
    pier_process *process =
        start_child(WORDS(own_program, path_of("own.pem"), first_user), NULL).process;
    expect_exit(process, EXIT_CODE, 0);
}

TEST(loops_and_the_pool_go_on_using_tls_while_the_process_exits)
{
    expect_clean_exit("pier");
}

TEST(tls_works_during_exit_if_the_program_used_openssl_before_pier_did)
{
    expect_clean_exit("program");
}

int main(int count, char **arguments)
{
    if (count == 3)
        return exit_among_handshakes(arguments[1], strcmp(arguments[2], "program") == 0);
    find_programs(arguments[0]);
    const struct CMUnitTest tests[] = {
        CASE(loops_and_the_pool_go_on_using_tls_while_the_process_exits),
        CASE(tls_works_during_exit_if_the_program_used_openssl_before_pier_did),
    };
    return cmocka_run_group_tests(tests, warm_up_children, NULL);
}
