/* inspected SCENE
 *
 * A program with tasks, for test/unix/stack_tools.c to run under a debugger or a sanitizer. Some of
 * its scenes have a deliberate fault. It is not optimised, so that each function has a frame. */
#include <pier.h>

#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

static void pause_for(pier_task *task, pier_time time)
{
    PIER_AWAIT(task, pier_timer, pier_task_loop(task), time);
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *count)
{
    (void)context;
    return ++*(int *)count < 100 ? _URC_NO_REASON : _URC_NORMAL_STOP;
}

/* Between this function and the end of the stack are its caller and a few frames of pier's. */
static pier_status innermost(void)
{
    int count = 0;
    bool has_ended = _Unwind_Backtrace(count_frame, &count) == _URC_END_OF_STACK;
    return has_ended && count >= 3 && count < 10 ? PIER_OK : PIER_INVALID;
}

static pier_status unwind(pier_task *task, void *argument)
{
    (void)argument;
    pause_for(task, 0);
    return innermost();
}

static void jump_out(pier_task *task, jmp_buf *target)
{
    char local[100];
    memset(local, 1, sizeof local);
    pause_for(task, 0);
    longjmp(*target, local[99]);
}

/* The frame that longjmp() abandons leaves poison behind, unless AddressSanitizer knows the
 * stack. */
static pier_status use_locals(pier_task *task, void *total)
{
    jmp_buf target;
    if (!setjmp(target))
        jump_out(task, &target);
    char local[1000];
    memset(local, 1, sizeof local);
    pause_for(task, 0);
    *(int *)total += local[999];
    return PIER_OK;
}

static pier_status behave(pier_task *task, void *argument)
{
    (void)argument;
    int total = 0;
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 5; i++)
            pier_task_start_child(task, use_locals, &total);
        pier_task_wait_all(task);
    }
    return total == 100 ? PIER_OK : PIER_INVALID;
}

static void *run_loop(void *loop)
{
    pier_loop_run(loop);
    return NULL;
}

/* Moves a loop to another thread while its tasks are suspended. */
static pier_status move(pier_task *task, void *argument)
{
    (void)task;
    pier_loop *inner;
    pthread_t thread;
    if (pier_loop_new(NULL, &inner) != PIER_OK)
        return PIER_INVALID;
    pier_task_start(inner, NULL, behave, argument, NULL, NULL);
    for (int i = 0; i < 5; i++)
        pier_loop_step(inner, 0);
    bool has_run =
        pthread_create(&thread, NULL, run_loop, inner) == 0 && pthread_join(thread, NULL) == 0;
    pier_loop_free(inner);
    return has_run ? PIER_OK : PIER_INVALID;
}

/* malloc() leaves copies of its result below its caller's frame, and those would hide a leak. */
__attribute__((no_sanitize_address)) static void wipe_stack(void)
{
    char below[16384];
    for (volatile char *byte = below; byte < below + sizeof below; byte++)
        *byte = 0;
}

/* An array is on the fake stack, if AddressSanitizer uses one. */
static pier_status hold_memory(pier_task *task, void *argument)
{
    (void)argument;
    void *plain = malloc(10);
    void *in_array[2] = {malloc(20)};
    wipe_stack();
    pause_for(task, 60 * PIER_SECOND);
    free(plain);
    free(in_array[0]);
    return PIER_OK;
}

static pier_status exit_beside_others(pier_task *task, void *argument)
{
    for (int i = 0; i < 20; i++)
        pier_task_start_child(task, hold_memory, argument);
    pause_for(task, PIER_MILLISECOND);
    exit(0);
}

/* NOLINTBEGIN(clang-analyzer-*): these are the deliberate faults */
static pier_status leak(pier_task *task, void *argument)
{
    (void)task, (void)argument;
    void *volatile lost = malloc(1234);
    return lost ? PIER_OK : PIER_NO_MEMORY;
}

/* The stack of the child stays in the pool, with the lost pointer on it. */
static pier_status exit_after_leak(pier_task *task, void *argument)
{
    pier_task_start_child(task, leak, argument);
    pier_task_wait_all(task);
    exit(0);
}

static pier_status overrun(pier_task *task, void *argument)
{
    (void)argument;
    char local[16] = "";
    char *volatile bytes = local;
    pause_for(task, 0);
    bytes[sizeof local] = 1;
    return PIER_OK;
}

static pier_status write_late(pier_task *task, void *number)
{
    pause_for(task, 0);
    *(int *)number = 1;
    return PIER_OK;
}

static pier_status return_early(pier_task *task, void *argument)
{
    (void)argument;
    int lent = 0;
    pier_task_start_child(task, write_late, &lent);
    return PIER_OK;
}

static void *increment(void *number)
{
    ++*(int *)number;
    return NULL;
}

static pier_status race(pier_task *task, void *argument)
{
    (void)argument;
    static int shared;
    pthread_t thread;
    if (pthread_create(&thread, NULL, increment, &shared) != 0)
        return PIER_INVALID;
    pause_for(task, 10 * PIER_MILLISECOND);
    shared++;
    pthread_join(thread, NULL);
    return PIER_OK;
}
/* NOLINTEND(clang-analyzer-*) */

static const struct {
    const char *name;
    pier_task_fn *function;
} scenes[] = {
    {"unwind", unwind},
    {"behave", behave},
    {"move", move},
    {"exit", exit_beside_others},
    {"leak", exit_after_leak},
    {"overrun", overrun},
    {"return_early", return_early},
    {"race", race},
};

int main(int count, char **arguments)
{
    pier_loop *loop;
    if (count != 2 || pier_loop_new(NULL, &loop) != PIER_OK)
        return 2;
    void *held_by_main[2] = {malloc(30)};
    wipe_stack();
    pier_status status = PIER_NOT_FOUND;
    for (size_t i = 0; i < sizeof scenes / sizeof scenes[0]; i++) {
        if (strcmp(arguments[1], scenes[i].name) == 0)
            status = PIER_RUN(loop, pier_task_start, loop, NULL, scenes[i].function, NULL)->status;
    }
    free(held_by_main[0]);
    pier_loop_free(loop);
    if (status != PIER_OK)
        puts(pier_status_name(status));
    return status != PIER_OK;
}
