/* File calls whose documented results Wine never returns. */
#include "files.h"
#include "imports_win.h"

#include <wchar.h>
#include <winternl.h>

#define NT_INFO_LENGTH_MISMATCH ((NTSTATUS)0xC0000004L)
#define NT_INVALID_PARAMETER ((NTSTATUS)0xC000000DL)

enum { RENAME_EX = 65 };

static NTSTATUS NTAPI check_rename_size(HANDLE handle, IO_STATUS_BLOCK *block, void *information,
                                        ULONG size, FILE_INFORMATION_CLASS what)
{
    const FILE_RENAME_INFO *name = information;
    if ((what == FileRenameInformation || (int)what == RENAME_EX) &&
        size < sizeof *name + name->FileNameLength)
        return NT_INFO_LENGTH_MISMATCH;
    return NtSetInformationFile(handle, block, information, size, what);
}

TEST(a_rename_gives_windows_the_whole_struct_and_the_name)
{
    make_text("file", "x");
    WRAP_IMPORT(NtSetInformationFile, check_rename_size);
    await_ok(pier_fs_rename(loop, path_of("file"), path_of("moved"), 0, RECORD));
}

static BOOL WINAPI give_no_short_id(HANDLE file, BY_HANDLE_FILE_INFORMATION *info)
{
    BOOL done = GetFileInformationByHandle(file, info);
    info->nFileIndexHigh = info->nFileIndexLow = MAXDWORD;
    return done;
}

/* The ids differ only in their upper halves. */
static BOOL WINAPI give_long_id(HANDLE file, FILE_INFO_BY_HANDLE_CLASS what, void *info, DWORD size)
{
    if (!GetFileInformationByHandleEx(file, what, info, size))
        return FALSE;
    if (what == FileIdInfo) {
        BYTE *id = ((FILE_ID_INFO *)info)->FileId.Identifier;
        for (size_t i = 0; i < 8; i++) {
            id[8 + i] ^= id[i];
            id[i] = 0;
        }
    }
    return TRUE;
}

TEST(files_on_refs_have_different_inodes)
{
    make_text("one", "x");
    make_text("other", "x");
    WRAP_IMPORT(GetFileInformationByHandle, give_no_short_id);
    WRAP_IMPORT(GetFileInformationByHandleEx, give_long_id);
    assert_true(stat_of("one")->inode != stat_of("other")->inode);
    assert_int_equal(stat_of("one")->inode, stat_of("./one")->inode);
}

static DWORD WINAPI refuse_to_normalize(HANDLE file, WCHAR *path, DWORD capacity, DWORD flags)
{
    if (flags & FILE_NAME_OPENED)
        return GetFinalPathNameByHandleW(file, path, capacity, flags & ~(DWORD)FILE_NAME_OPENED);
    SetLastError(ERROR_ACCESS_DENIED);
    return 0;
}

/* Under Wine pier asks this first. */
static NTSTATUS NTAPI give_no_name(HANDLE handle, OBJECT_INFORMATION_CLASS what, void *info,
                                   ULONG size, ULONG *used)
{
    return what == ObjectNameInformation ? NT_INVALID_PARAMETER
                                         : NtQueryObject(handle, what, info, size, used);
}

TEST(a_real_path_is_found_on_a_share_whose_upper_directories_cannot_be_listed)
{
    make_text("file", "x");
    const char *expected = await_ok(pier_fs_real_path(loop, path_of("file"), RECORD))->text;
    WRAP_IMPORT(NtQueryObject, give_no_name);
    WRAP_IMPORT(GetFinalPathNameByHandleW, refuse_to_normalize);
    assert_string_equal(await_ok(pier_fs_real_path(loop, path_of("file"), RECORD))->text, expected);
}

static WCHAR longest_temporary_path[MAX_PATH + 2];

static DWORD WINAPI give_longest_path(DWORD capacity, WCHAR *path)
{
    if (capacity < COUNT_OF(longest_temporary_path))
        return COUNT_OF(longest_temporary_path);
    wmemcpy(path, longest_temporary_path, COUNT_OF(longest_temporary_path));
    return MAX_PATH + 1;
}

TEST(the_directory_for_temporary_files_may_have_the_longest_path_that_windows_gives)
{
    size_t length = MAX_PATH - strlen(path_of(""));
    const char *name = memset(scratch(length + 1), 'a', length);
    make_directory(name);
    assert_true(MultiByteToWideChar(CP_UTF8, 0, text_of(path_of(name), "\\"), -1,
                                    longest_temporary_path, MAX_PATH + 2));
    WRAP_IMPORT(GetTempPathW, give_longest_path);
    await_ok(pier_fs_temp_dir(loop, NULL, "made-", RECORD));
    assert_memory_equal(names_in(name), "made-", 5);
    await_ok(pier_fs_remove_tree(loop, path_of(name), RECORD));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILES_CASE(a_rename_gives_windows_the_whole_struct_and_the_name),
        FILES_CASE(files_on_refs_have_different_inodes),
        FILES_CASE(a_real_path_is_found_on_a_share_whose_upper_directories_cannot_be_listed),
        FILES_CASE(the_directory_for_temporary_files_may_have_the_longest_path_that_windows_gives),
    };
    return cmocka_run_group_tests_name("windows_files", tests, files_warm_up, NULL);
}
