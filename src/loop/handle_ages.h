/* When each handle was opened, for a loop that has PIER_LOOP_RECORD_AGES. A handle has no room for
 * the time, so the times are in a hash table. */
#ifndef PIER_LOOP_HANDLE_AGES_H
#define PIER_LOOP_HANDLE_AGES_H

#include "loop/loop.h"

/* Creates the loop's table. Returns false if there is no memory. */
bool pier__handle_ages_new(pier_loop *loop);

/* Frees the loop's table, if it has one. */
void pier__handle_ages_free(pier_loop *loop);

/* Records the present time, unless the handle has a time already. If there is no memory, the
 * handle's age stays unknown. */
void pier__handle_age_begin(pier_loop *loop, const void *handle);
void pier__handle_age_end(pier_loop *loop, const void *handle);

/* Returns the time at which a handle of `loop` was opened, or NULL if that is not known. */
const pier_time *pier__handle_opened_at(const pier_loop *loop, const void *handle);

#endif
