/* What must hold while other threads are starting children. For a moment, each such child may have
 * a copy of every descriptor. */
#include "children.h"
#include "files.h"
#include "network.h"

static size_t spawned;

static void spawn_again(void *user, const pier_result *result)
{
    if (result) {
        spawned += result->status == PIER_OK;
        pier_process_close(result->process, NULL, NULL);
    }
    pier_spawn(loop, WORDS(child_program, "exit", "0"), NULL, spawn_again, user);
}

static void keep_spawning(void)
{
    spawned = 0;
    spawn_again(NULL, NULL);
    spawn_again(NULL, NULL);
}

TEST(a_script_that_has_just_been_closed_can_be_run)
{
    keep_spawning();
    for (size_t i = 0; i < (os_is_wine() ? 10U : 200U); i++) {
        const char *path = path_of(text_of(numbered("", i), os_script_name));
        const pier_file_opts *opts = PIER_OPTS(pier_file_opts, .mode = 0755);
        pier_file *file = await_ok(pier_file_open(loop, path, PIER_FILE_WRITE | PIER_FILE_EXCLUSIVE,
                                                  opts, RECORD))
                              ->file;
        pier_file_write(file, os_script_text, strlen(os_script_text), 0, NULL, NULL);
        close_file(file);
        expect_exit(start_child(WORDS(path), NULL).process, 7, 0);
    }
    assert_true(spawned > 0);
}

TEST(a_port_that_has_just_been_closed_can_be_bound)
{
    NOT_UNDER_WINE("Wine's own fork has a copy of every socket");
    /* The port is below the ephemeral range, so that the OS does not give it to another program
     * meanwhile. */
    uint16_t port = (uint16_t)(20000 + os_clock() % 9973);
    pier_listener *listener = NULL;
    pier_udp *udp = NULL;
    while (pier_listen(loop, "127.0.0.1", ++port, NULL, &listener) != PIER_OK ||
           pier_udp_open(loop, "127.0.0.1", port, NULL, &udp) != PIER_OK)
        assert_true(port < 30100);
    keep_spawning();
    for (pier_time give_up = os_clock() + TEST_TIMEOUT; spawned < 200;) {
        assert_true(os_clock() < give_up);
        close_listener(listener);
        assert_status(pier_listen(loop, "127.0.0.1", port, NULL, &listener), PIER_OK);
        close_udp(udp);
        assert_status(pier_udp_open(loop, "127.0.0.1", port, NULL, &udp), PIER_OK);
    }
}

int main(int count, char **arguments)
{
    (void)count;
    find_programs(arguments[0]);
    const struct CMUnitTest tests[] = {
        CASE(a_script_that_has_just_been_closed_can_be_run),
        CASE(a_port_that_has_just_been_closed_can_be_bound),
    };
    return cmocka_run_group_tests(tests, warm_up_children, NULL);
}
