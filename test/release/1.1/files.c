/* Locks, open directories, and what release 1.1 added to files and paths. */
#include "tour.h"

#define IS(name, value) _Static_assert((name) == (value), #name)
IS(PIER_FILE_NO_FOLLOW, 1 << 8);
IS(PIER_FILE_SYNC, 1 << 9);
IS(PIER_FILE_SYNC_DATA, 1 << 10);
IS(PIER_FILE_METADATA, 1 << 11);
IS(PIER_FS_CLONE, 1 << 20);
IS(PIER_FS_DIRECTORY, 1 << 21);
IS(PIER_FS_JUNCTION, 1 << 22);
IS(PIER_LOCK_SHARED, 1);
IS(PIER_LOCK_EXCLUSIVE, 2);
IS(PIER_DEVICE_CHARACTER, 1);
IS(PIER_DEVICE_BLOCK, 2);

FIELD(pier_file_opts, dir, 16);
FIELD(pier_stat, allocated, 80);
FIELD(pier_stat, block_size, 88);
FIELD(pier_stat, device_type, 92);
FIELD(pier_stat, device_number, 96);
FIELD(pier_stat, os_flags, 104);
FIELD(pier_stat, generation, 112);
FIELD(pier_volume, block_size, 24);
FIELD(pier_volume, files, 32);
FIELD(pier_volume, free_files, 40);
FIELD(pier_volume, os_type, 48);

#define DO(start) CHECK(wait_for(loop, start) == PIER_OK)

static bool is_done_or_unsupported(pier_status status)
{
    return status == PIER_OK || status == PIER_UNSUPPORTED;
}

static void lock_a_file(pier_loop *loop, pier_dir *dir)
{
    const uint32_t flags = PIER_FILE_WRITE | PIER_FILE_CREATE | PIER_FILE_NO_FOLLOW;
    DO(pier_file_open(loop, "lock", flags, PIER_OPTS(pier_file_opts, .dir = dir), KEEP));
    pier_file *file = last.file;
    DO(pier_file_lock(file, PIER_LOCK_EXCLUSIVE, KEEP));
    CHECK(pier_file_lock(file, PIER_LOCK_SHARED, KEEP) == PIER_INVALID);
    DO(pier_file_unlock(file, KEEP));
    CHECK(pier_file_close(file, NULL, NULL) == PIER_OK);
}

void tour_files(pier_loop *loop)
{
    DO(pier_fs_mkdir(loop, "files", 0, 0, KEEP));
    DO(pier_dir_open(loop, "files", KEEP));
    pier_dir *dir = last.dir;
    lock_a_file(loop, dir);
    DO(pier_dir_mkdir(dir, "one", 0, KEEP));
    DO(pier_dir_rename(dir, "one", "other", PIER_FS_DURABLE, KEEP));
    DO(pier_dir_stat(dir, "other", KEEP));
    DO(pier_dir_rmdir(dir, "other", KEEP));
    DO(pier_dir_unlink(dir, "lock", KEEP));
    DO(pier_dir_chmod(dir, 0700, KEEP));
    DO(pier_dir_set_times(dir, PIER_KEEP_TIME, PIER_SECOND, KEEP));
    CHECK(is_done_or_unsupported(
        wait_for(loop, pier_dir_chown(dir, PIER_KEEP_ID, PIER_KEEP_ID, KEEP))));
    DO(pier_dir_sync(dir, KEEP));
    DO(pier_dir_open_dir(dir, ".", KEEP));
    CHECK(pier_dir_close(last.dir, NULL, NULL) == PIER_OK);
    CHECK(pier_dir_close(dir, NULL, NULL) == PIER_OK);
    CHECK(is_done_or_unsupported(wait_for(
        loop, pier_fs_symlink_with(loop, "target", "files/link", PIER_FS_JUNCTION, KEEP))));
}
