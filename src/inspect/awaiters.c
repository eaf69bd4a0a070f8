/* The tree of the tasks that await a post or a close. */
#include "inspect/awaiters.h"

static int by_address(const void *task, const pier__link *node)
{
    return pier__compare_numbers((uintptr_t)task,
                                 (uintptr_t)PIER__CONST_CONTAINER_OF(node, pier_task, node));
}

static bool awaits_without_id(const pier_task *task)
{
    return task && task->state == PIER__TASK_AWAITING && !task->awaited;
}

/* `completed` grows before any task is freed, and `serial` grows when a listing builds its tree. */
static uint64_t version_of(const pier_loop *loop)
{
    return loop->completed + loop->serial;
}

static void build(pier__awaiters *awaiters, pier_loop *loop)
{
    loop->serial++;
    *awaiters = (pier__awaiters){.version = version_of(loop)};
    for (pier_scope *each = NULL; (each = pier__scope_next(loop, each));) {
        pier_task *task = pier__task_of(each);
        if (awaits_without_id(task))
            pier__splay_add(&awaiters->tree, by_address, task, &task->node);
    }
}

/* The version is never 0 here, because the listing has taken its stamp from `serial`. */
const pier_task *pier__awaiters_find(pier__awaiters *awaiters, pier_loop *loop, const void *user)
{
    if (awaiters->version != version_of(loop))
        build(awaiters, loop);
    return pier__splay_find(&awaiters->tree, by_address, user) && awaits_without_id(user) ? user
                                                                                          : NULL;
}
