/* One seed: a loop is made, acted on from outside and from its callbacks, and brought to one of
 * three ends. */
#include "model.h"

#include "fixture.h"

struct world world;

/* Streams conclude after reads, whose buffers point into their tapes. */
static const topic *const topics[] = {&ledger_topic, &chore_topic, &read_topic, &write_topic,
                                      &stream_topic, &tcp_topic,   &udp_topic,  &file_topic};

enum { MAX_ACTIONS = 64, LAST_ACTIONS = 20 };

static struct game {
    action actions[MAX_ACTIONS];
    unsigned total_weight;
    unsigned budget;   /* actions that are left */
    unsigned liveness; /* the most actions of one callback */
    bool is_stopped, frees_in_callback;
} game;

/* Each seed has weights of its own, and leaves some actions out: rare runs of calls are then common
 * in a few seeds, where one even mix would have them in none. */
static void deal_weights(void)
{
    static const unsigned factors[] = {0, 1, 2, 2, 2, 2, 4, 8};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        unsigned emphasis = one_in(6) ? 4 : 1;
        for (size_t k = 0; k < topics[i]->count; k++) {
            REQUIRE(count < MAX_ACTIONS, "the model has room");
            action each = topics[i]->actions[k];
            each.weight *= emphasis * factors[roll(COUNT_OF(factors))];
            game.total_weight += each.weight;
            game.actions[count++] = each;
        }
    }
}

static void act(unsigned count)
{
    for (; count > 0 && game.budget > 0; count--, game.budget--) {
        const action *each = game.actions;
        for (unsigned left = roll(game.total_weight); left >= each->weight; each++)
            left -= each->weight;
        each->act();
    }
}

void stop_loop(void)
{
    pier_loop_stop(world.loop);
    game.is_stopped = true;
}

void react(void)
{
    if (game.budget > 0 && one_in(64)) {
        REQUIRE(pier_loop_step(world.loop, 0) == PIER_INVALID, "a callback cannot run its loop");
        stop_loop();
    }
    act(roll(game.liveness + 1));
    if (game.frees_in_callback && world.state == LIVE) {
        note("free the loop, from a callback");
        pier_loop_free(world.loop);
        world.state = DOOMED;
        act(roll(game.liveness + 1));
    }
}

static void check_return(int status)
{
    world.in_loop = false;
    REQUIRE(world.state == LIVE ? status >= 0 : status == PIER_CLOSED,
            "a run says whether a callback freed the loop");
    if (world.state == LIVE)
        check_counters();
    else
        world.state = FREED;
}

static void step(pier_time timeout)
{
    world.in_loop = true;
    check_return(pier_loop_step(world.loop, timeout));
}

static void run(void)
{
    game.is_stopped = false;
    world.in_loop = true;
    check_return(pier_loop_run(world.loop));
}

static void run_briefly(void)
{
    start_alarm();
    run();
    REQUIRE(game.is_stopped || !is_foreground_pending(), "a run lasts while the loop is busy");
}

static pier_time patience(void)
{
    return world.is_simulated ? DISTANT / 10 : PATIENCE;
}

static void step_until(pier_time give_up, const char *rule)
{
    pier_time left = give_up - pier_now(world.loop);
    for (size_t i = 0; left <= 0 && i < world.pending_count; i++)
        note("#%u %s on h%u is pending", world.pending[i]->number, world.pending[i]->type->name,
             world.pending[i]->on ? world.pending[i]->on->number : 0);
    REQUIRE(left > 0, rule);
    step(left);
}

/* Returns whether all handles are closed. */
static bool settle_handles(void)
{
    bool are_closed = true;
    for (size_t i = 0; i < world.handle_count; i++) {
        handle *each = world.handles[i];
        for (size_t k = 0; k < COUNT_OF(topics) && each->state == OPEN; k++) {
            if (topics[k]->settle)
                topics[k]->settle(each);
        }
        are_closed &= each->state == CLOSED;
    }
    world.focus = NULL;
    return are_closed;
}

/* Shows that nothing is stuck: first what needs no help ends, then every byte arrives, and then
 * only the background is left. */
static void settle(void)
{
    note("settle");
    game.budget = 0;
    pier_time give_up = pier_now(world.loop) + patience();
    while (is_unaided_pending())
        step_until(give_up, "what is cancelled, late, closed or due completes");
    while (!settle_handles())
        step_until(give_up, "all that was written arrives, and every close completes");

    while (start_endless_timer()->began_overdue)
        continue;
    for (size_t i = 0; i < world.pending_count; i++) {
        world.pending[i]->is_background = true;
        pier_background(world.loop, world.pending[i]->id, true);
    }
    run();
    REQUIRE(world.pending_count > 0, "a run leaves the background pending");
}

static void free_from_outside(void)
{
    note("free the loop");
    world.state = FREEING;
    world.in_loop = true;
    pier_loop_free(world.loop);
    world.in_loop = false;
    world.state = FREED;
}

static void free_from_inside(void)
{
    game.frees_in_callback = true;
    start_post();
    while (world.state != FREED) {
        if (one_in(2))
            run();
        else
            step(PIER_FOREVER);
    }
}

static void play_out(void)
{
    deal_weights();
    game.budget = LAST_ACTIONS + 50 + roll(600);
    game.liveness = roll(4);
    for (uint32_t burst = 2u << roll(4); game.budget > LAST_ACTIONS;) {
        act(1 + roll(burst));
        world.focus = NULL;
        if (one_in(16))
            run_briefly();
        else
            step(one_in(4) ? roll_delay() / 4 : 0);
    }
    game.budget = LAST_ACTIONS;
    uint32_t ending = roll(4);
    if (ending < 2)
        settle();
    else
        act(roll(LAST_ACTIONS));
    world.focus = NULL;
    if (ending == 3)
        free_from_inside();
    else
        free_from_outside();
}

static void open_loop(pier_sim_host *host)
{
    pier_loop_opts opts = {sizeof opts, roll(PIER_SEND_FILE_BUFFERED + 1),
                           .allocator = &counting_allocator, .host = host};
    if (opts.send_file == PIER_SEND_FILE_DIRECT && !host && !os_counts_direct_file_sends())
        opts.send_file = PIER_SEND_FILE_AUTO; /* the model needs exact counts */
    REQUIRE(pier_loop_new(&opts, &world.loop) == PIER_OK, "a loop can be made");
    game = (struct game){0};
    make_source();
}

static void conclude(size_t bytes_before)
{
    for (size_t i = 0; i < world.pending_count; i++)
        note("#%u %s had no callback", world.pending[i]->number, world.pending[i]->type->name);
    REQUIRE(world.pending_count == 0,
            "every operation has had its callback once the loop is freed");
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        if (topics[i]->conclude)
            topics[i]->conclude();
    }
    conclude_ledger();
    REQUIRE(bytes_allocated() == bytes_before, "a freed loop leaves no memory");
}

void play_for_real(uint64_t seed, const char *path_prefix)
{
    size_t bytes = bytes_allocated(), descriptors = os_count_descriptors();
    world = (struct world){.path_prefix = path_prefix, .tick = 50 * PIER_MICROSECOND};
    begin_history(seed, NULL);
    seed_dice(seed);
    open_loop(NULL);
    play_out();
    conclude(bytes);
    /* A look-up that was left to its thread closes its descriptors when it ends. */
    for (pier_time give_up = os_clock() + PATIENCE; os_count_descriptors() > descriptors;) {
        REQUIRE(os_clock() < give_up, "a freed loop leaves no descriptor");
        os_sleep(MS);
    }
    end_history();
}

/* A fault that is on excuses its status everywhere, so most seeds have only some. */
static uint32_t roll_faults(void)
{
    uint32_t some = roll(PIER_SIM_ALL_FAULTS + 1);
    const uint32_t mixes[] = {some, some | PIER_SIM_TIMING_FAULTS, some & PIER_SIM_TIMING_FAULTS,
                              PIER_SIM_TIMING_FAULTS, PIER_SIM_ALL_FAULTS};
    return mixes[roll(COUNT_OF(mixes))];
}

uint64_t play_simulated(uint64_t seed)
{
    size_t bytes = bytes_allocated();
    seed_dice(seed);
    world = (struct world){.is_simulated = true, .path_prefix = "/tmp/", .faults = roll_faults()};
    world.tick = 20 * PIER_MICROSECOND << roll(10);
    pier_sim_opts opts = {sizeof opts, .seed = seed, .odds = 20u << roll(4),
                          .trace = is_tracing() ? print_line : NULL};
    pier_sim *sim;
    pier_sim_host *host;
    assert_status(pier_sim_new(&opts, &sim), PIER_OK);
    assert_status(pier_sim_add_host(sim, "model", NULL, &host), PIER_OK);

    begin_history(seed, host);
    open_loop(host);
    pier_sim_set_faults(sim, world.faults);
    note("faults: %#x", (unsigned)world.faults);
    play_out();
    conclude(bytes);
    uint64_t digest = pier_sim_digest(sim);
    pier_sim_free(sim);
    return digest;
}
