/* Runs one seed. It creates a loop, and performs random actions both from outside and from
 * callbacks. It ends in one of three ways: an orderly wind-down, an abrupt free, or a free from a
 * callback. */
#include "scopes.h"

#include "fixture.h"

struct model model;

/* The final check of streams must follow that of reads, whose kept buffers are compared with the
 * write logs. A task can await the operations of the topics from FIRST_AWAITABLE on. */
static const topic *const topics[] = {
    &operation_topic, &scope_topic,  &ownership_topic, &task_topic, &work_topic, &read_topic,
    &write_topic,     &stream_topic, &tcp_topic,       &udp_topic,  &file_topic};
enum { FIRST_AWAITABLE = 3 };

enum { MAX_ACTIONS = 64, LAST_ACTIONS = 20 };

static struct driver {
    action actions[MAX_ACTIONS];
    unsigned total_weight, awaitable_weight;
    unsigned budget;           /* actions that are left */
    unsigned callback_actions; /* the maximum number of actions in one callback */
    bool is_stopped, frees_in_callback;
} driver;

/* Each seed has its own weights, and leaves some actions out. A rare sequence of calls is then
 * common in a few seeds. With one uniform mix it would occur in none. */
static void choose_weights(void)
{
    static const unsigned factors[] = {0, 1, 2, 2, 2, 2, 4, 8};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        unsigned boost = one_in(6) ? 4 : 1;
        for (size_t k = 0; k < topics[i]->count; k++) {
            REQUIRE(count < MAX_ACTIONS, "the model has room");
            action each = topics[i]->actions[k];
            each.weight *= boost * factors[random_int(COUNT_OF(factors))];
            driver.total_weight += each.weight;
            driver.awaitable_weight += i >= FIRST_AWAITABLE ? each.weight : 0;
            driver.actions[count++] = each;
        }
    }
}

static void act_at(unsigned weight)
{
    const action *each = driver.actions;
    for (; weight >= each->weight; each++)
        weight -= each->weight;
    each->act();
}

bool spend_action(void)
{
    if (driver.budget == 0)
        return false;
    driver.budget--;
    return true;
}

static void act(unsigned count)
{
    for (; count > 0 && spend_action(); count--)
        act_at(random_int(driver.total_weight));
}

void act_to_await(void)
{
    act_at(driver.total_weight - 1 - random_int(driver.awaitable_weight));
}

void close_handle(handle *each)
{
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        if (topics[i]->close)
            topics[i]->close(each);
    }
}

void stop_loop(void)
{
    pier_loop_stop(model.loop);
    driver.is_stopped = true;
    if (model.goal && model.goal->state == PENDING)
        model.goal->is_at_risk = true;
}

bool was_stopped(void)
{
    return driver.is_stopped;
}

void act_in_callback(void)
{
    if (driver.budget > 0 && one_in(64)) {
        REQUIRE(pier_loop_step(model.loop, 0) == PIER_INVALID, "a callback cannot run its loop");
        REQUIRE(pier_loop_run_until(model.loop, model.newest->id)->status == PIER_INVALID,
                "a callback cannot run its loop");
        stop_loop();
    }
    act(random_int(driver.callback_actions + 1));
    if (driver.frees_in_callback && model.state == LIVE) {
        note("free the loop, from a callback");
        pier_loop_free(model.loop);
        model.state = FREE_REQUESTED;
        act(random_int(driver.callback_actions + 1));
    }
}

void begin_run(void)
{
    driver.is_stopped = false;
    model.in_loop = true;
}

void check_return(int status)
{
    model.in_loop = false;
    REQUIRE(model.state == LIVE ? status >= 0 : status == PIER_CLOSED,
            "a run says whether a callback freed the loop");
    if (model.state != LIVE) {
        model.state = FREED;
        return;
    }
    catch_up(NULL);
    check_counters();
}

static void step(pier_time timeout)
{
    begin_run();
    check_return(pier_loop_step(model.loop, timeout));
}

static void run(void)
{
    begin_run();
    check_return(pier_loop_run(model.loop));
}

static void run_briefly(void)
{
    start_stop_timer();
    run();
    REQUIRE(driver.is_stopped || !is_foreground_pending(), "a run lasts while the loop is busy");
}

static pier_time wait_limit(void)
{
    return model.is_simulated ? FAR_FUTURE / 10 : TEST_TIMEOUT;
}

static void step_until(pier_time give_up, const char *rule)
{
    pier_time left = give_up - pier_now(model.loop);
    for (size_t i = 0; left <= 0 && i < model.pending_count; i++)
        note("#%u %s on h%u is pending", model.pending[i]->number, model.pending[i]->type->name,
             model.pending[i]->on ? model.pending[i]->on->number : 0);
    REQUIRE(left > 0, rule);
    step(left);
}

/* Returns whether all handles are closed. */
static bool wind_down_handles(void)
{
    bool are_closed = true;
    for (size_t i = 0; i < model.handle_count; i++) {
        handle *each = model.handles[i];
        for (size_t k = 0; k < COUNT_OF(topics) && each->state == OPEN; k++) {
            if (topics[k]->wind_down)
                topics[k]->wind_down(each);
        }
        are_closed &= each->state == CLOSED;
    }
    model.focus = NULL;
    return are_closed;
}

/* Checks that nothing is stuck. First the self-completing operations end, then every byte arrives,
 * and finally only background operations are left. */
static void wind_down(void)
{
    note("settle");
    driver.budget = 0;
    pier_time give_up = pier_now(model.loop) + wait_limit();
    while (is_self_completing_pending())
        step_until(give_up, "what is cancelled, late, closed or due completes");
    while (!wind_down_handles())
        step_until(give_up, "all that was written arrives, and every close completes");
    if (one_in(2))
        end_all_scopes();
    while (is_self_completing_pending())
        step_until(give_up, "a scope or a task that has nothing to wait for ends");

    for (const operation *timer = NULL; !timer || timer->began_overdue || timer->scope;)
        timer = start_endless_timer();
    for (size_t i = 0; i < model.pending_count; i++) {
        model.pending[i]->is_background = true;
        pier_background(model.loop, model.pending[i]->id, true);
    }
    run();
    REQUIRE(model.pending_count > 0, "a run leaves the background pending");
}

static void free_from_outside(void)
{
    note("free the loop");
    model.state = FREEING;
    model.in_loop = true;
    pier_loop_free(model.loop);
    model.in_loop = false;
    model.state = FREED;
}

static void free_from_inside(void)
{
    driver.frees_in_callback = true;
    start_post();
    while (model.state != FREED) {
        if (one_in(3))
            run();
        else if (one_in(2))
            run_until_some_operation();
        else
            step(PIER_FOREVER);
    }
}

static void run_seed(void)
{
    choose_weights();
    driver.budget = LAST_ACTIONS + 50 + random_int(600);
    driver.callback_actions = random_int(4);
    for (uint32_t burst = 2u << random_int(4); driver.budget > LAST_ACTIONS;) {
        act(1 + random_int(burst));
        model.focus = NULL;
        if (one_in(16))
            run_briefly();
        else if (one_in(24))
            run_until_some_operation();
        else
            step(one_in(4) ? random_delay() / 4 : 0);
    }
    driver.budget = LAST_ACTIONS;
    uint32_t ending = random_int(4);
    if (ending < 2)
        wind_down();
    else
        act(random_int(LAST_ACTIONS));
    model.focus = NULL;
    if (ending == 3)
        free_from_inside();
    else
        free_from_outside();
}

static void open_loop(pier_sim_host *host)
{
    pier_loop_opts opts = {sizeof opts, random_int(PIER_SEND_FILE_BUFFERED + 1),
                           .allocator = &counting_allocator, .host = host};
    if (opts.send_file == PIER_SEND_FILE_DIRECT && !host && !os_counts_direct_file_sends())
        opts.send_file = PIER_SEND_FILE_AUTO; /* the model needs exact counts */
    REQUIRE(pier_loop_new(&opts, &model.loop) == PIER_OK, "a loop can be made");
    driver = (struct driver){0};
    make_source();
}

static void final_check(size_t bytes_before)
{
    end_silent_children();
    for (size_t i = 0; i < model.pending_count; i++)
        note("#%u %s had no callback", model.pending[i]->number, model.pending[i]->type->name);
    REQUIRE(model.pending_count == 0,
            "every operation has had its callback once the loop is freed");
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        if (topics[i]->final_check)
            topics[i]->final_check();
    }
    free_records();
    REQUIRE(bytes_allocated() == bytes_before, "a freed loop leaves no memory");
}

void run_real_seed(uint64_t seed, const char *path_prefix)
{
    size_t bytes = bytes_allocated(), descriptors = os_count_descriptors();
    model = (struct model){.path_prefix = path_prefix, .tick = 50 * PIER_MICROSECOND};
    begin_history(seed, NULL);
    seed_prng(seed);
    open_loop(NULL);
    run_seed();
    final_check(bytes);
    /* An abandoned look-up closes its descriptors only when it returns. */
    for (pier_time give_up = os_clock() + TEST_TIMEOUT; os_count_descriptors() > descriptors;) {
        REQUIRE(os_clock() < give_up, "a freed loop leaves no descriptor");
        os_sleep(MS);
    }
    end_history();
}

/* While a fault is enabled, the model accepts its status everywhere. So most seeds enable only some
 * faults. */
static uint32_t random_faults(void)
{
    uint32_t some = random_int(PIER_SIM_ALL_FAULTS + 1);
    const uint32_t mixes[] = {some, some | PIER_SIM_TIMING_FAULTS, some & PIER_SIM_TIMING_FAULTS,
                              PIER_SIM_TIMING_FAULTS, PIER_SIM_ALL_FAULTS};
    return mixes[random_int(COUNT_OF(mixes))];
}

uint64_t run_simulated_seed(uint64_t seed)
{
    size_t bytes = bytes_allocated();
    seed_prng(seed);
    model = (struct model){.is_simulated = true, .path_prefix = "/tmp/", .faults = random_faults()};
    model.tick = 20 * PIER_MICROSECOND << random_int(10);
    pier_sim_opts opts = {sizeof opts, .seed = seed, .odds = 20u << random_int(4),
                          .trace = is_tracing() ? print_line : NULL};
    pier_sim *sim;
    pier_sim_host *host;
    assert_status(pier_sim_new(&opts, &sim), PIER_OK);
    assert_status(pier_sim_add_host(sim, "model", NULL, &host), PIER_OK);

    begin_history(seed, host);
    open_loop(host);
    pier_sim_set_faults(sim, model.faults);
    note("faults: %#x", (unsigned)model.faults);
    run_seed();
    final_check(bytes);
    uint64_t digest = pier_sim_digest(sim);
    pier_sim_free(sim);
    return digest;
}
