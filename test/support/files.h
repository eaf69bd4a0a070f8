/* Helpers and OS functions for the tests of the file system. */
#ifndef TEST_FILES_H
#define TEST_FILES_H

#include "fixture.h"

/* A tear-down that restores the process's user and working directory. */
int files_tear_down(void **state);
#define FILES_CASE(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, files_tear_down)

/* A group set-up. To generate random numbers, Windows opens handles that it never closes, and those
 * must not count as leaks. */
int files_warm_up(void **state);

/* These join their arguments into a string that stays valid until the test ends. */
const char *text_of(const char *first, const char *second);
const char *numbered(const char *prefix, size_t number);

/* The functions below take names that are relative to the test's directory. */
const pier_stat *stat_of(const char *name);
/* Returns a PIER_TYPE_ value, or 0 if the name does not exist. Links are not followed. */
uint32_t type_of(const char *name);
void make_directory(const char *name);
void make_text(const char *name, const char *text);
void expect_text_in(const char *name, const char *text);
void expect_times(const char *name, int64_t accessed, int64_t modified);
void set_mode(const char *name, uint32_t mode);
/* Makes a hard link. */
void add_name(const char *existing, const char *name);
/* Returns false if this platform or this user cannot create symbolic links. */
bool make_symlink(const char *target, const char *name);
#define NO_SYMLINKS "symbolic links cannot be made here"

/* Creates a directory whose path has over 400 characters. Returns its name, which ends in "/". */
const char *make_long_directory(void);

pier_dir *open_dir(const char *name);
void close_dir(pier_dir *dir);
/* Returns the names in a directory, sorted and joined by spaces. */
const char *names_in(const char *name);

void expect_contents_of(pier_file *file, const char *text);

typedef struct os_file_traits {
    bool keeps_permissions;      /* all mode bits and owners are stored */
    bool frees_names_at_once;    /* an open file's name is free once it is removed or replaced */
    bool moves_busy_directories; /* a directory can move while a file inside is open */
    bool notifies;               /* the OS reports changes, so a watch need not scan */
    /* The OS also reports changes in existing subdirectories, and the directory's own removal. */
    bool notifies_of_all;
    bool sees_junctions; /* pier treats junctions as links, and can remove them */
    size_t many_names;   /* how many files one directory can get in about a second */
    char separator;
    const char *root;
    const char *other_volume; /* a directory on another file system, or NULL */
} os_file_traits;

os_file_traits os_files(void);

/* Appends a byte to a file, and creates the file if necessary. */
bool os_touch(const char *path);
/* Creates an empty file. Use this for many files: on a disk that discards freed blocks, removing a
 * file that has data can take milliseconds. */
bool os_make_empty(const char *path);
bool os_remove_directory(const char *path);
/* Swaps two names atomically. */
bool os_exchange(const char *one, const char *other);

/* Creates a link to a directory, of a kind that needs no privilege: a junction on Windows, and a
 * Unix symbolic link under Wine. Both paths are absolute. */
bool os_make_junction(const char *target, const char *path);
bool os_remove_junction(const char *path);

/* Returns alternative spelling number `index` of an absolute path on the current drive, or NULL if
 * there are no more. */
const char *os_respell(const char *path, size_t index);

/* os_make_private() restricts a file to its owner, by the platform's own mechanism. os_is_private()
 * checks that the restriction still holds. */
bool os_make_private(const char *path);
bool os_is_private(const char *path);

bool os_is_privileged(void);

/* The effect of each function below lasts until os_restore_files(). */
bool os_enter_directory(const char *path);
/* Makes permission bits apply to this process. A privileged process gives `directory` to an
 * unprivileged user, and switches to that user. */
bool os_obey_permissions(const char *directory);
/* Opens a file exclusively, so that any other open fails. */
bool os_hold_file(const char *path);
void os_restore_files(void);

#endif
