/* What release 1.1 added to child processes. */
#include "tour.h"

_Static_assert(PIER_TO_DUPLEX_PIPE == 7, "PIER_TO_DUPLEX_PIPE");
_Static_assert(PIER_SPAWN_TERMINAL == 16, "PIER_SPAWN_TERMINAL");
_Static_assert(PIER_SPAWN_USER == 32, "PIER_SPAWN_USER");
_Static_assert(PIER_SPAWN_CHILD_PATH == 64, "PIER_SPAWN_CHILD_PATH");
_Static_assert(PIER_SPAWN_VERBATIM == 128, "PIER_SPAWN_VERBATIM");
_Static_assert(PIER_SPAWN_KILL_WITH_PARENT == 256, "PIER_SPAWN_KILL_WITH_PARENT");
_Static_assert(PIER_SPAWN_HIDDEN_CONSOLE == 512, "PIER_SPAWN_HIDDEN_CONSOLE");
_Static_assert(PIER_MAX_EXTRA_STREAMS == 64, "PIER_MAX_EXTRA_STREAMS");
_Static_assert(PIER_MAX_TERMINAL_SIZE == 32767, "PIER_MAX_TERMINAL_SIZE");

FIELD(pier_spawn_opts, extra_streams, 120);
FIELD(pier_spawn_opts, extra_stream_count, 128);
FIELD(pier_spawn_opts, columns, 136);
FIELD(pier_spawn_opts, rows, 140);
FIELD(pier_spawn_opts, user, 144);
FIELD(pier_spawn_opts, group, 148);

void tour_children(pier_loop *loop)
{
    const char *const arguments[] = {"no-such-program", NULL};
    const pier_redirect channel = {.to = PIER_TO_DUPLEX_PIPE};
    const pier_spawn_opts *opts =
        PIER_OPTS(pier_spawn_opts, .flags = PIER_SPAWN_TERMINAL | PIER_SPAWN_CHILD_PATH,
                  .extra_streams = &channel, .extra_stream_count = 1, .columns = 100, .rows = 40);
    CHECK(wait_for(loop, pier_spawn(loop, arguments, opts, KEEP)) == PIER_NO_PROGRAM);
    CHECK(pier_spawn(loop, arguments, PIER_OPTS(pier_spawn_opts, .user = 1), KEEP) == PIER_INVALID);
    CHECK(pier_process_resize(NULL, 100, 40) == PIER_INVALID);
    CHECK(pier_kill(loop, 0, 0) == PIER_INVALID);
}
