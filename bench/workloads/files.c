/* Reads blocks of 4 KiB. Each block begins and ends with its offset, which is checked. */
#include "workloads.h"

#include <string.h>

enum { MAX_IN_FLIGHT = 32 };

static const char *path;
static uint32_t blocks; /* the open file's block count; if 0, each read opens a file */

static void start_read(reader *self)
{
    if (!may_start())
        return;
    self->offset = (uint64_t)random_below(blocks) * BLOCK;
    if (blocks)
        library.read_block(self);
    else
        library.read_file(self, path);
}

void block_read(reader *self, const void *data, int64_t size)
{
    const size_t mark = sizeof self->offset;
    require(size == BLOCK && memcmp(data, &self->offset, mark) == 0 &&
                memcmp((const char *)data + BLOCK - mark, &self->offset, mark) == 0,
            "reading the right block");
    memset(self->block, 0xff, mark);
    finish_one();
    start_read(self);
}

void read_files(void)
{
    static _Alignas(BLOCK) char memory[MAX_IN_FLIGHT][BLOCK];
    static reader readers[MAX_IN_FLIGHT];
    size_t in_flight = setting("in_flight");
    require(in_flight <= MAX_IN_FLIGHT, "keeping that many reads in flight");
    path = text_setting("path");
    while (next_command()) {
        begin_turn(setting("count"));
        for (size_t i = 0; i < in_flight; i++) {
            readers[i].block = memory[i];
            start_read(&readers[i]);
        }
        run_to_end();
        end_turn();
    }
}

void read_blocks(void)
{
    blocks = (uint32_t)setting("blocks");
    library.open_file(text_setting("path"), setting("direct"));
    read_files();
}
