/* Jobs: operations that run a function of the application on the thread pool. */
#include "loop/job.h"

#include "loop/work_op.h"

#include <pier/pool.h>

struct pier_job {
    pier__work_op base;
    pier_job_fn *function;
    void *argument;
    /* The job's return value. It is not stored in the request, because a job may return any value,
     * including one that the pool would treat as an internal status. */
    pier_status returned;
};

static pier_status run(pier__work *work)
{
    pier_job *job = PIER__CONTAINER_OF(work, pier_job, base.work);
    job->returned = job->function(job->argument, job);
    return job->returned == PIER_CANCELLED ? PIER_CANCELLED : PIER_OK;
}

static void fill_result(const pier__op *op, pier_result *result)
{
    const pier_job *job = op->data;
    if (result->status == PIER_OK)
        result->status = job->returned;
}

static void describe(const pier__op *op, pier__subject *subject)
{
    const pier_job *job = op->data;
    subject->function = (pier_function *)job->function;
    subject->argument = job->argument;
}

static const pier__work_op_type job_type = {
    .op = {pier__work_op_interrupt, fill_result, .state_size = sizeof(pier_job), .name = "job",
           .describe = describe},
    .run = run,
    .lane = PIER__JOB_LANE,
};

pier_op pier_job_start_with(pier_loop *loop, pier_job_fn *work, void *argument, pier_cb *cb,
                            void *user)
{
    pier_job *job;
    pier_status status =
        work ? pier__work_op_new(loop, &job_type, NULL, NULL, cb, user, &job) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    job->function = work;
    job->argument = argument;
    return pier__work_op_start(&job->base);
}

pier_op pier_job_start(pier_loop *loop, pier_job_fn *work, pier_cb *cb, void *user)
{
    return pier_job_start_with(loop, work, user, cb, user);
}

void pier__job_replace_argument(pier__op *op, const void *old, void *argument)
{
    pier_job *job = op->data;
    if (op->type == &job_type.op && job->argument == old)
        job->argument = argument;
}

bool pier_job_cancelled(const pier_job *job)
{
    return job && atomic_load(&job->base.work.call.cancelled);
}
