/* How a loop times the application's code, for pier_loop_on_slow().
 *
 * While the loop's `timing` is set, each call of the application's code goes through one of these
 * functions, which makes the call. So a loop without a hook pays only for testing that pointer. */
#ifndef PIER_LOOP_TIMING_H
#define PIER_LOOP_TIMING_H

#include <pier/frame.h>
#include <pier/inspect.h>
#include <pier/layer.h>
#include <pier/server.h>
#include <pier/task.h>

struct pier__handle;
struct pier__layer;
struct pier__op;

typedef struct pier__timing {
    void (*deliver)(pier_loop *loop, struct pier__op *op, const pier_result *result);
    void (*post)(pier_cb *cb, void *user, const pier_result *result);
    /* Calls `end_close`, which frees the handle, and then the handle's close callback. */
    void (*close)(struct pier__handle *handle, void (*end_close)(struct pier__handle *handle),
                  const pier_result *result);
    void (*resume)(pier_task *task);
    void (*serve)(pier_server *server, pier_stream *stream);
    pier_status (*step_layer)(struct pier__layer *layer, pier_layer_fn *step,
                              pier_passage *passage);
    void (*free_layer)(struct pier__layer *layer);
    pier_status (*decode)(pier_stream *stream, const pier_framing *framing, pier_scan *scan);
} pier__timing;

typedef struct pier__slow_hook {
    pier_item_fn *function;
    void *user;
    pier_time threshold;
    pier_time reported; /* the total time of the slow callbacks and of the hook */
    pier_task *resumed; /* the task that ran last; only for comparison */
} pier__slow_hook;

#endif
