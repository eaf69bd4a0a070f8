/* The layouts and constants of release 1.1, its scopes, tasks and diagnostics, and `main`. */
#include "tour.h"

#include <pier/tls.h>

#include <stdio.h>
#include <stdlib.h>

HOLDS(sizeof(pier_layer_work) == 24, "pier_layer_work");
FIELD(pier_layer_work, run, 0);
FIELD(pier_layer_work, free, 8);
FIELD(pier_layer_work, data, 16);

HOLDS(sizeof(pier_passage) >= 96, "pier_passage");
FIELD(pier_passage, work, 64);
FIELD(pier_passage, work_done, 88);
FIELD(pier_passage, expects_more, 96);
FIELD(pier_passage, is_fatal, 97);

FIELD(pier_tls_opts, reason, 96);
_Static_assert(PIER_TLS_REASON_SIZE == 512, "PIER_TLS_REASON_SIZE");
FIELD(pier_task_opts, stack_size, 4);
FIELD(pier_task_opts, name, 8);
FIELD(pier_item, flags, 4);
FIELD(pier_item, kind, 8);
FIELD(pier_item, id, 16);
FIELD(pier_item, handle, 24);
FIELD(pier_item, subject, 32);
FIELD(pier_item, scope, 40);
FIELD(pier_item, scope_name, 48);
FIELD(pier_item, now, 56);
FIELD(pier_item, age, 64);
FIELD(pier_item, deadline, 72);
FIELD(pier_item, effective_deadline, 80);
FIELD(pier_item, duration, 88);
FIELD(pier_item, callback, 96);
FIELD(pier_item, user, 104);
FIELD(pier_item, function, 112);
FIELD(pier_item, argument, 120);

_Static_assert(PIER_ITEM_HANDLE == 2 && PIER_ITEM_CLOSING == 3 && PIER_ITEM_LINGERING == 4 &&
                   PIER_ITEM_POST == 5 && PIER_ITEM_FUNCTION == 6,
               "the types of pier_item");
_Static_assert(PIER_ITEM_KEEPS_RUNNING == 1 && PIER_ITEM_AWAITED == 2 &&
                   PIER_ITEM_INTERRUPTED == 4 && PIER_ITEM_COMPLETE == 8,
               "the flags of pier_item");
_Static_assert(PIER_MAX_STACK == 1073741824, "PIER_MAX_STACK");
_Static_assert(PIER_FORKED == -7, "PIER_FORKED");
_Static_assert(PIER_SIGNAL_RESIZE == 28, "PIER_SIGNAL_RESIZE");
_Static_assert(PIER_FILE_UNCHANGING == 128, "PIER_FILE_UNCHANGING");

void check(bool holds, const char *what, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: %s\n", file, line, what);
        exit(EXIT_FAILURE);
    }
}

void record(void *kept, const pier_result *result)
{
    *(pier_result *)kept = *result;
}

pier_result last;

pier_status wait_for(pier_loop *loop, pier_op started)
{
    CHECK(started >= 0);
    last = (pier_result){0};
    while (!last.loop)
        CHECK(pier_loop_step(loop, PIER_FOREVER) >= 0);
    return last.status;
}

static void find_answer(void *data)
{
    *(int *)data = 42;
}

static pier_status handshake(void *answer, pier_passage *passage)
{
    if (passage->work_done) {
        *(int *)answer = *(const int *)passage->work_done;
        return PIER_OK;
    }
    int *data = malloc(sizeof *data);
    if (!data)
        return PIER_NO_MEMORY;
    passage->work = (pier_layer_work){.run = find_answer, .free = free, .data = data};
    return PIER_INCOMPLETE;
}

static void keep_status(void *status, const pier_result *result)
{
    *(pier_status *)status = result->status;
}

static void tour_layer_work(pier_loop *loop)
{
    pier_stream *ends[2];
    int answer = 0;
    pier_status status = PIER_INCOMPLETE;
    CHECK(pier_memory_pair(loop, &ends[0], &ends[1]) == PIER_OK);
    CHECK(pier_wrap(ends[0], PIER_OPTS(pier_layer, .handshake = handshake), &answer, keep_status,
                    &status) > 0);
    CHECK(pier_loop_run(loop) == PIER_OK);
    CHECK(status == PIER_OK && answer == 42);
}

static pier_status double_it(void *number, const pier_job *job)
{
    *(int *)number *= 2;
    return pier_job_cancelled(job) ? PIER_CANCELLED : PIER_OK;
}

static void tour_scopes(pier_loop *loop)
{
    pier_scope *outer, *inner;
    pier_stream *ends[2];
    pier_status closed = PIER_INCOMPLETE, slept = PIER_INCOMPLETE;
    int number = 21;
    CHECK(pier_scope_open(loop, NULL, keep_status, &closed, &outer) == PIER_OK);
    CHECK(pier_scope_open(loop, outer, NULL, NULL, &inner) == PIER_OK);
    pier_scope_set_name(outer, "tour");
    CHECK(pier_memory_pair(loop, &ends[0], &ends[1]) == PIER_OK);
    CHECK(pier_scope_own(outer, ends[0]) && pier_disown(pier_scope_own(outer, ends[1])));
    pier_scope_timeout(outer, 60 * PIER_SECOND);
    pier_scope_deadline(inner, PIER_FOREVER);
    CHECK(pier_in(inner, pier_timer(loop, PIER_FOREVER, keep_status, &slept)) > 0);
    pier_scope_cancel(inner);
    CHECK(pier_scope_status(inner) == PIER_CANCELLED);
    pier_scope_close(inner);
    CHECK(pier_in(outer, pier_job_start_with(loop, double_it, &number, pier_ignore_result, NULL)) >
          0);
    pier_scope_finish(outer);
    CHECK(pier_loop_run_until(loop, pier_scope_id(outer))->status == PIER_OK);
    CHECK(closed == PIER_OK && slept == PIER_CANCELLED && number == 42);
    CHECK(PIER_RUN(loop, pier_recv, ends[1])->status == PIER_END);
    CHECK(pier_loop_run_until(loop, pier_close(ends[1], pier_run_callback, NULL))->status ==
          PIER_OK);
}

static pier_status sleep_for(pier_task *task, void *time)
{
    return PIER_AWAIT(task, pier_timer, pier_task_loop(task), *(pier_time *)time)->status;
}

static pier_status tour_in_task(pier_task *task, void *stream)
{
    pier_time no_time = 0, for_ever = PIER_FOREVER;
    CHECK(pier_loop_is_running(pier_task_loop(task)) && pier_task_own(task, stream));
    CHECK(PIER_AWAIT_WITHIN(task, 0, pier_recv, stream)->status == PIER_TIMED_OUT);
    pier_op quick = pier_task_start_child(task, sleep_for, &no_time);
    CHECK(pier_task_start_child(task, sleep_for, &for_ever) > 0);
    CHECK(pier_task_wait_first(task)->op == quick);
    CHECK(pier_task_cancel_children(task) == PIER_OK);
    CHECK(pier_task_wait_all(task)->status == PIER_OK);
    pier_task_timeout(task, 60 * PIER_SECOND);
    pier_scope_cancel(pier_task_scope(task));
    CHECK(pier_task_status(task) == PIER_CANCELLED);
    CHECK(!pier_task_shield(task, true));

    /* A program that was compiled with PIER_AWAIT makes these calls. */
    CHECK(pier_await_begin(task, sizeof(pier_op)));
    pier_op timer = pier_timer(pier_task_loop(task), 0, pier_await_callback, task);
    return pier_await_end(task, timer, PIER_FOREVER)->status;
}

static void tour_tasks(pier_loop *loop)
{
    pier_stream *ends[2];
    pier_task_fn *function = tour_in_task;
    CHECK(pier_memory_pair(loop, &ends[0], &ends[1]) == PIER_OK);
    const pier_task_opts *opts =
        PIER_OPTS(pier_task_opts, .stack_size = PIER_DEFAULT_STACK, .name = "tour");
    CHECK(PIER_RUN(loop, pier_task_start, loop, opts, function, ends[0])->status == PIER_OK);
}

static void check_timer_item(void *count, const pier_item *item)
{
    char line[PIER_LINE_SIZE];
    CHECK(item->type == PIER_ITEM_OPERATION && strcmp(item->kind, "timer") == 0);
    CHECK(item->function == (pier_function *)NULL && item->age != PIER_UNKNOWN_TIME);
    CHECK(strstr(pier_format_item(item, line, sizeof line), "timer"));
    ++*(int *)count;
}

static void take_some_time(void *user, const pier_result *result)
{
    (void)user;
    for (pier_time start = pier_now(result->loop);
         pier_now(result->loop) - start < PIER_MILLISECOND;)
        continue;
}

static void tour_diagnostics(void)
{
    pier_loop *loop;
    pier_item_fn *check_item = check_timer_item;
    int listed = 0, slow = 0;
    char line[PIER_LINE_SIZE];
    CHECK(pier_loop_new(PIER_OPTS(pier_loop_opts, .flags = PIER_LOOP_RECORD_AGES), &loop) ==
          PIER_OK);
    CHECK(pier_wall_time(loop) > 1700000000 * PIER_SECOND);
    CHECK(pier_loop_on_slow(loop, PIER_MICROSECOND, check_item, &slow) == PIER_OK);
    CHECK(pier_timer(loop, 0, take_some_time, NULL) > 0);
    CHECK(pier_loop_list(loop, check_item, &listed) == PIER_OK);
    CHECK(pier_loop_run(loop) == PIER_OK && listed == 1 && slow == 1);
    pier_loop_free(loop);
    CHECK(strstr(pier_format_result(&(pier_result){.status = PIER_REFUSED}, line, sizeof line),
                 "refused"));
}

int main(void)
{
    pier_loop *loop;
    CHECK(pier_loop_new(NULL, &loop) == PIER_OK);
    tour_layer_work(loop);
    tour_scopes(loop);
    tour_tasks(loop);
    tour_handover(loop);
    tour_poller(loop);
    tour_local(loop);
    tour_sockets(loop);
    tour_names_and_terminals(loop);
    tour_files(loop);
    tour_children(loop);
    CHECK(pier_random(loop, &(uint64_t){0}, sizeof(uint64_t)) == PIER_OK);
    pier_loop_free(loop);
    tour_diagnostics();
    puts("toured");
    return EXIT_SUCCESS;
}
