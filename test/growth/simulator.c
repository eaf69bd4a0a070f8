/* Cost grows linearly with the simulator's hosts, loops, ports and disks. */
#include "counter.h"
#include "simulation.h"

static const char *name_for(size_t number)
{
    enum { SIZE = 24 };
    char *name = scratch(SIZE);
    snprintf(name, SIZE, "n%08lu", (unsigned long)number);
    return name;
}

static void begin(void)
{
    SIMULATE(.seed = 1);
    count_from_here();
}

static pier_sim_host **add_hosts(size_t count)
{
    begin();
    pier_sim_host **hosts = scratch(count * sizeof(pier_sim_host *));
    const size_t *numbers = shuffled(count);
    for (size_t i = 0; i < count; i++)
        assert_status(pier_sim_add_host(sim, name_for(numbers[i]), NULL, &hosts[i]), PIER_OK);
    return hosts;
}

static void name_hosts(size_t count)
{
    add_hosts(count);
    for (size_t i = 0; i < count; i++)
        await_ok(pier_resolve(loop, name_for(i), 80, 0, RECORD));
}

static void cut_and_heal_hosts(size_t count)
{
    pier_sim_host **hosts = add_hosts(count);
    count_from_here();
    for (size_t i = 0; i < count; i++) {
        assert_status(pier_sim_cut(hosts[i], far_host), PIER_OK);
        assert_status(pier_sim_heal(hosts[i], far_host), PIER_OK);
    }
}

static void crash_hosts(size_t count)
{
    pier_sim_host **hosts = add_hosts(count);
    pier_loop **loops = scratch(count * sizeof(pier_loop *));
    for (size_t i = 0; i < count; i++) {
        loops[i] = loop_on(hosts[i]);
        pier_timer(loops[i], PIER_FOREVER, NULL, NULL);
    }
    count_from_here();
    for (size_t i = 0; i < count; i++) {
        assert_status(pier_sim_run(sim, MS), PIER_TIMED_OUT);
        assert_status(pier_sim_crash(hosts[i]), PIER_OK);
        pier_loop_free(loops[i]);
    }
}

TEST(simulated_hosts_cost_in_step_with_their_number)
{
    assert_linear_in_any_order(name_hosts, 200);
    assert_linear(cut_and_heal_hosts, 200);
    assert_linear(crash_hosts, 200);
}

static void connect_to_each_listener(size_t count)
{
    begin();
    for (size_t i = 0; i < count; i++)
        connect_to(listen_on("127.0.0.1", NULL), "127.0.0.1", NULL);
}

static void send_to_each_socket(size_t count)
{
    begin();
    pier_udp **sockets = scratch(count * sizeof(pier_udp *));
    for (size_t i = 0; i < count; i++)
        sockets[i] = open_udp("127.0.0.1", NULL);
    const size_t *turns = shuffled(count);
    for (size_t i = 0; i < count; i++) {
        send_datagram(sockets[i], "x", "127.0.0.1", sockets[turns[i]]);
        expect_datagram(sockets[turns[i]], "x");
    }
}

/* This imitates a server that has a connected UDP socket for each client. */
static void share_one_port(size_t count)
{
    begin();
    for (size_t i = 0; i < count; i++) {
        pier_udp *client = open_udp("127.0.0.1", NULL);
        pier_udp *own;
        assert_status(pier_udp_open(loop, "127.0.0.1", 53,
                                    PIER_OPTS(pier_udp_opts, .flags = PIER_UDP_SHARED), &own),
                      PIER_OK);
        assert_status(pier_udp_connect(own, addr_of_socket(client)), PIER_OK);
        send_datagram(client, "x", "127.0.0.1", own);
        expect_datagram(own, "x");
    }
}

TEST(simulated_sockets_cost_in_step_with_their_number)
{
    assert_linear(connect_to_each_listener, 200);
    assert_linear_in_any_order(send_to_each_socket, 200);
    assert_linear(share_one_port, 200);
}

static void fill_a_directory(size_t count)
{
    begin();
    const size_t *numbers = shuffled(count);
    for (size_t i = 0; i < count; i++)
        await_ok(pier_fs_mkdir(loop, name_for(numbers[i]), 0, 0, RECORD));
    for (size_t i = 0; i < count; i++) {
        await_ok(pier_fs_real_path(loop, name_for(i), RECORD));
        await_ok(pier_fs_volume(loop, name_for(i), RECORD));
    }
    for (size_t i = 0; i < count; i++)
        await_ok(pier_fs_rmdir(loop, name_for(numbers[i]), RECORD));
}

TEST(a_simulated_directory_costs_in_step_with_its_names)
{
    assert_linear_in_any_order(fill_a_directory, 500);
}

enum { PAGE = 4096 };

static pier_file *write_pages(size_t count, bool syncs)
{
    begin();
    pier_file *file =
        await_ok(pier_file_open(loop, "file", PIER_FILE_WRITE | PIER_FILE_CREATE, NULL, RECORD))
            ->file;
    const size_t *pages = shuffled(count);
    for (size_t i = 0; i < count; i++) {
        await_ok(pier_file_write(file, "x", 1, pages[i] * PAGE, RECORD));
        if (syncs)
            await_ok(pier_file_sync(file, RECORD));
    }
    return file;
}

static void sync_each_page(size_t count)
{
    write_pages(count, true);
}

static void cut_off_each_page(size_t count)
{
    pier_file *file = write_pages(count, false);
    await_ok(pier_file_sync(file, RECORD));
    while (count-- > 0)
        await_ok(pier_file_truncate(file, count * PAGE, RECORD));
}

TEST(a_simulated_file_costs_in_step_with_its_pages)
{
    assert_linear_in_any_order(sync_each_page, 500);
    assert_linear_in_any_order(cut_off_each_page, 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_CASE(simulated_hosts_cost_in_step_with_their_number),
        SIM_CASE(simulated_sockets_cost_in_step_with_their_number),
        SIM_CASE(a_simulated_directory_costs_in_step_with_its_names),
        SIM_CASE(a_simulated_file_costs_in_step_with_its_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
