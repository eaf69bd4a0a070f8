/* Helpers for the tests of the file system. */
#include "files.h"

#include <stdio.h>
#include <stdlib.h>

int files_tear_down(void **state)
{
    free_loop();
    os_restore_files();
    return fixture_tear_down(state);
}

int files_warm_up(void **state)
{
    fixture_set_up(state);
    await_ok(pier_fs_temp_dir(loop, path_of(""), NULL, RECORD));
    free_loop();
    fixture_set_up(state);
    return fixture_tear_down(state);
}

const char *text_of(const char *first, const char *second)
{
    size_t size = strlen(first) + strlen(second) + 1;
    char *text = scratch(size);
    snprintf(text, size, "%s%s", first, second);
    return text;
}

const char *numbered(const char *prefix, size_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%lu", (unsigned long)number);
    return text_of(prefix, digits);
}

const pier_stat *stat_of(const char *name)
{
    return await_ok(pier_fs_stat(loop, path_of(name), RECORD))->stat;
}

uint32_t type_of(const char *name)
{
    const pier_result *result = await(pier_fs_lstat(loop, path_of(name), RECORD));
    assert_status(result->status, result->stat ? PIER_OK : PIER_NOT_FOUND);
    return result->stat ? result->stat->type : 0;
}

void make_directory(const char *name)
{
    await_ok(pier_fs_mkdir(loop, path_of(name), 0, PIER_FS_PARENTS, RECORD));
}

void make_text(const char *name, const char *text)
{
    make_file(name, text, strlen(text));
}

void expect_text_in(const char *name, const char *text)
{
    expect_file(name, text, strlen(text));
}

void expect_times(const char *name, int64_t accessed, int64_t modified)
{
    const pier_stat *stat = stat_of(name);
    assert_int_equal(stat->modified, modified);
    if (!os_is_wine() || stat->type != PIER_TYPE_FILE) /* Wine reads a file to learn its type */
        assert_int_equal(stat->accessed, accessed);
}

void set_mode(const char *name, uint32_t mode)
{
    await_ok(pier_fs_chmod(loop, path_of(name), mode, RECORD));
}

void add_name(const char *existing, const char *name)
{
    await_ok(pier_fs_link(loop, path_of(existing), path_of(name), RECORD));
}

bool make_symlink(const char *target, const char *name)
{
    pier_status status = await(pier_fs_symlink(loop, target, path_of(name), RECORD))->status;
    if (status == PIER_OK)
        return true;
    /* Windows may allow symbolic links only to privileged users, and Wine has none. */
    assert_false(os_files().keeps_permissions);
    assert_true(status == PIER_DENIED || status == PIER_UNSUPPORTED);
    assert_int_equal(type_of(name), 0);
    return false;
}

const char *make_long_directory(void)
{
    const char *name = "";
    for (int level = 0; level < 8; level++)
        name = text_of(text_of(name, memset(scratch(55), 'a' + level, 54)), "/");
    make_directory(name);
    return name;
}

pier_dir *open_dir(const char *name)
{
    return await_ok(pier_dir_open(loop, path_of(name), RECORD))->dir;
}

void close_dir(pier_dir *dir)
{
    pier_op *closed = new_tag();
    assert_status(pier_dir_close(dir, record_tagged, closed), PIER_OK);
    await_ok(*closed);
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

const char *names_in(const char *name)
{
    const char *names[64];
    size_t count = 0;
    pier_dir *dir = open_dir(name);
    const pier_result *batch;
    while ((batch = await(pier_dir_read(dir, RECORD)))->status == PIER_OK) {
        assert_in_range(batch->count, 1, COUNT_OF(names) - count);
        for (size_t i = 0; i < batch->count; i++)
            names[count++] = batch->entries[i].name;
    }
    assert_status(batch->status, PIER_END);
    close_dir(dir);

    qsort(names, count, sizeof *names, compare_names);
    const char *joined = "";
    for (size_t i = 0; i < count; i++)
        joined = text_of(text_of(joined, i ? " " : ""), names[i]);
    return joined;
}

void expect_contents_of(pier_file *file, const char *text)
{
    char *got = scratch(100);
    await_ok(pier_file_read(file, got, 99, 0, RECORD));
    assert_string_equal(got, text);
}
