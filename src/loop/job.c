/* The program's own work on the pool. */
#include "loop/op.h"
#include "loop/request.h"

#include <pier/pool.h>

struct pier_job {
    pier__task task;
    pier_loop *loop;
    pier__op *op;
    pier_job_fn *work;
    void *user;
    pier_status returned; /* kept whole: a job may return a code of its own */
};

static void perform(pier__task *task)
{
    pier_job *job = PIER__CONTAINER_OF(task, pier_job, task);
    job->returned = job->work(job->user, job);
    if (job->returned == PIER_CANCELLED)
        pier__request_set_status(&task->request, PIER_CANCELLED, 0);
}

static void on_returned(pier__request *request)
{
    pier_job *job = PIER__CONTAINER_OF(request, pier_job, task.request);
    pier__op_complete(job->loop, job->op, request->status, request->os_error);
}

static void interrupt(pier_loop *loop, pier__op *op)
{
    pier_job *job = op->data;
    pier__task_cancel(loop, &job->task);
}

static void describe(const pier__op *op, pier_result *result)
{
    const pier_job *job = op->data;
    if (result->status == PIER_OK)
        result->status = job->returned;
}

static const pier__op_type job_type = {interrupt, describe, pier__op_give_back};

pier_op pier_job_start(pier_loop *loop, pier_job_fn *work, pier_cb *cb, void *user)
{
    if (!loop || !work)
        return PIER_INVALID;
    pier__op *op;
    pier_status status = pier__op_new(loop, &job_type, cb, user, &op);
    if (status == PIER_OK)
        status = pier__op_borrow(loop, op, sizeof(pier_job));
    if (status != PIER_OK)
        return status;

    pier_job *job = op->data;
    job->loop = loop;
    job->op = op;
    job->work = work;
    job->user = user;
    pier__task_init(&job->task, NULL, on_returned);
    job->task.request.kind = PIER__WORK;
    job->task.lane = PIER__JOB_LANE;
    job->task.perform = perform;
    pier__task_submit(loop, &job->task);
    return op->id;
}

bool pier_job_cancelled(const pier_job *job)
{
    return job && atomic_load(&job->task.cancelled);
}
