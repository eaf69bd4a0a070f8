/* A program that was written for release 1.1, and uses the API that it added. It must go on
 * compiling and running as it is, so it shares no code with the other tests. */
#ifndef TOUR_H
#define TOUR_H

#include <pier.h>
#include <string.h>

/* The structs, as they are on every platform with pointers of 64 bits. */
#define HOLDS(condition, what) _Static_assert(sizeof(void *) != 8 || (condition), what)
#define FIELD(type, name, offset) HOLDS(offsetof(type, name) == (offset), #type "." #name)

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
void check(bool holds, const char *what, const char *file, int line);

/* For one operation at a time: wait_for(loop, pier_timer(loop, 0, KEEP)) runs the loop until the
 * callback has come, and returns its status. `last` is then a shallow copy of the result. */
extern pier_result last;
pier_cb record;
#define KEEP record, &last
pier_status wait_for(pier_loop *loop, pier_op started);

void tour_handover(pier_loop *loop);
void tour_poller(pier_loop *loop);
void tour_local(pier_loop *loop);
void tour_sockets(pier_loop *loop);
void tour_names_and_terminals(pier_loop *loop);
void tour_files(pier_loop *loop);
void tour_children(pier_loop *loop);

#endif
