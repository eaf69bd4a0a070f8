/* A fixed program of tasks and scopes. It uses TCP, UDP, a file, a job, children, a race and a
 * shield, and it tells a test about each of its steps. */
#ifndef TEST_MODEL_TASK_PROGRAM_H
#define TEST_MODEL_TASK_PROGRAM_H

#include <pier.h>

typedef enum step_kind {
    AWAIT_STEP,
    WAIT_STEP,     /* a wait for children */
    CLOSE_STEP,    /* an await that starts even in a cancelled task */
    SHIELDED_STEP, /* an await under a shield */
    CALL_STEP,     /* a call that does not suspend the task */
} step_kind;

typedef struct program_step {
    int line; /* identifies the step */
    step_kind kind;
    pier_status expected; /* the status of the step if nothing disturbs the program */
} program_step;

typedef struct task_program {
    const char *path, *new_path; /* the program removes the file again */
    void (*before_step)(program_step step);
    void (*after_step)(program_step step, const pier_result *result);

    /* These count what has begun and has not ended yet, and so must end as 0. */
    int running_functions, open_scopes;
    bool has_cleaned_up;
    pier_addr server;
} task_program;

/* The function of the program's first task. `argument` is the task_program. */
pier_status run_task_program(pier_task *task, void *argument);

#endif
