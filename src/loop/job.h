/* What tasks need to know about jobs. */
#ifndef PIER_LOOP_JOB_H
#define PIER_LOOP_JOB_H

#include "loop/op.h"

/* If `op` is a job whose function would receive `old`, makes it receive `argument` instead. The
 * loop must not have run since the job was started. */
void pier__job_replace_argument(pier__op *op, const void *old, void *argument);

#endif
