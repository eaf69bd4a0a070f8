/* Two simulated hosts. */
#include "simulation.h"

pier_sim *sim;
pier_sim_host *near_host, *far_host;
pier_loop *far_loop;
pier_op *far_tag;

static void end_simulation(void)
{
    pier_loop_free(far_loop);
    free_loop();
    forget_outcomes();
    pier_sim_free(sim);
    far_loop = NULL;
    sim = NULL;
}

pier_loop *loop_on(pier_sim_host *host)
{
    pier_loop *made;
    assert_status(
        pier_loop_new(PIER_OPTS(pier_loop_opts, .allocator = &counting_allocator, .host = host),
                      &made),
        PIER_OK);
    return made;
}

void simulate(pier_sim_opts opts, const pier_sim_host_opts *far_opts)
{
    end_simulation();
    opts.size = sizeof opts;
    assert_status(pier_sim_new(&opts, &sim), PIER_OK);
    assert_status(pier_sim_add_host(sim, "near", NULL, &near_host), PIER_OK);
    assert_status(pier_sim_add_host(sim, "far", far_opts, &far_host), PIER_OK);
    loop = loop_on(near_host);
    far_loop = loop_on(far_host);
}

int simulation_tear_down(void **state)
{
    end_simulation();
    return fixture_tear_down(state);
}

pier_op far_op(pier_op op)
{
    return op < 0 ? op : *far_tag;
}

pair connect_across(const pier_tcp_opts *opts)
{
    pier_listener *listener;
    assert_status(pier_listen(far_loop, "0.0.0.0", 0, opts, &listener), PIER_OK);
    pier_op accept = far_op(pier_accept(listener, RECORD_FAR));
    pier_stream *client =
        await_ok(pier_connect(loop, "10.0.0.2", port_of(listener), opts, RECORD))->stream;
    return (pair){client, await_ok(accept)->stream};
}

void crash_near_host(void)
{
    assert_status(pier_sim_crash(near_host), PIER_OK);
    free_loop();
    forget_outcomes();
    loop = loop_on(near_host);
}
