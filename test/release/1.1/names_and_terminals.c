/* Canonical names, and the binary output of a terminal. */
#include "tour.h"

void tour_names_and_terminals(pier_loop *loop)
{
    const pier_result *found = PIER_RUN(loop, pier_resolve_canonical, loop, "localhost");
    CHECK(found->status == PIER_OK && *found->text);

    pier_stream *reader;
    pier_stream *writer;
    CHECK(pier_pipe(loop, &reader, &writer) == PIER_OK);
    CHECK(pier_terminal_set_binary(writer, true) == PIER_NOT_A_TERMINAL);
    CHECK(PIER_RUN(loop, pier_close, reader)->status == PIER_OK);
    CHECK(PIER_RUN(loop, pier_close, writer)->status == PIER_OK);
}
