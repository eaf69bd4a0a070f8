/* A plug-in that uses pier, and still has work running after it has freed its loop. */
#include "plugin.h"

#include <pier.h>

#include <string.h>

static const loader_hooks *the_hooks;

static pier_status resolve_late(void *context, const char *name, uint32_t family,
                                pier_addr addrs[PIER_MAX_ADDRS], size_t *count)
{
    (void)context, (void)name, (void)family, (void)addrs;
    the_hooks->wait();
    *count = 0;
    return PIER_UNKNOWN_HOST;
}

static void note_success(void *has_begun, const pier_result *result)
{
    *(bool *)has_begun |= result->status == PIER_OK;
}

#ifdef _WIN32
__declspec(dllexport)
#endif
    plugin_fn run_task;

bool run_task(const char *task, const loader_hooks *hooks)
{
    const pier_resolver resolver = {resolve_late};
    bool has_begun = false;
    pier_loop *loop;
    the_hooks = hooks;
    if (pier_loop_new(PIER_OPTS(pier_loop_opts, .resolver = &resolver), &loop) != PIER_OK)
        return false;
    if (strcmp(task, "timer") == 0)
        pier_timer(loop, 0, note_success, &has_begun);
    else if (strcmp(task, "lookup") == 0)
        pier_resolve(loop, "name.test", 0, 0, note_success, &has_begun);
    else
        pier_spawn(loop, (const char *[]){task, "copy", NULL}, NULL, note_success, &has_begun);
    while (!has_begun && pier_loop_busy(loop)) {
        pier_loop_step(loop, PIER_MILLISECOND);
        has_begun |= hooks->is_waiting();
    }
    pier_loop_free(loop);
    return has_begun;
}
