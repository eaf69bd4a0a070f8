/* pier's named pipes, as other programs see them. */
#include "imports_win.h"

#include "fixture.h"

#include <sddl.h>
#include <stdio.h>
#include <winternl.h>

/* The rights that a pipe's access list gives to everyone. */
static ACCESS_MASK rights_of_everyone(uint32_t flags)
{
    const char *name = path_of(flags ? "public" : "private");
    const pier_local_opts *opts = PIER_OPTS(pier_local_opts, .flags = flags);
    pier_listener *listener = await_ok(pier_local_listen(loop, name, opts, RECORD))->listener;
    await_ok(pier_local_connect(loop, name, NULL, RECORD));
    HANDLE pipe = (HANDLE)pier_stream_native(await_ok(pier_accept(listener, RECORD))->stream);

    void *descriptor = scratch(4 * KIB);
    ACL *list;
    assert_true(
        GetKernelObjectSecurity(pipe, DACL_SECURITY_INFORMATION, descriptor, 4 * KIB, &(DWORD){0}));
    assert_true(GetSecurityDescriptorDacl(descriptor, &(BOOL){0}, &list, &(BOOL){0}) && list);
    ACCESS_MASK rights = 0;
    for (ACCESS_ALLOWED_ACE *entry; list->AceCount > 0; DeleteAce(list, 0)) {
        assert_true(GetAce(list, 0, (void **)&entry));
        rights |= IsWellKnownSid(&entry->SidStart, WinWorldSid) ? entry->Mask : 0;
    }
    return rights;
}

/* Windows leaves the right to make instances out of a client's request before it checks it. */
TEST(any_user_can_open_a_public_pipe_as_programs_do_but_cannot_pose_as_its_server)
{
    ACCESS_MASK asked = FILE_GENERIC_READ;
    asked |= FILE_GENERIC_WRITE;
    assert_int_equal(rights_of_everyone(PIER_LOCAL_PUBLIC),
                     asked & ~(ACCESS_MASK)FILE_CREATE_PIPE_INSTANCE);
    assert_int_equal(rights_of_everyone(0), 0);
}

static size_t writes, writes_that_could_be_read_in_part;

static BOOL WINAPI check_write(HANDLE pipe, const void *data, DWORD size, DWORD *written,
                               OVERLAPPED *overlapped)
{
    DWORD out = 0;
    DWORD in = 0;
    GetNamedPipeInfo(pipe, NULL, &out, &in, NULL);
    writes++;
    writes_that_could_be_read_in_part += 2 * size > (out < in ? out : in);
    return WriteFile(pipe, data, size, written, overlapped);
}

/* If a pending write were cancelled, Windows would not report how much of it the peer has
 * received. */
TEST(no_write_is_large_enough_to_be_pending_when_the_peer_gets_to_it)
{
    WRAP_IMPORT(WriteFile, check_write);
    pier_listener *listener =
        await_ok(pier_local_listen(loop, path_of("pipe"), NULL, RECORD))->listener;
    pair all[3];
    all[0].client = await_ok(pier_local_connect(loop, path_of("pipe"), NULL, RECORD))->stream;
    all[0].server = await_ok(pier_accept(listener, RECORD))->stream;
    assert_status(pier_local_pair(loop, &all[1].client, &all[1].server), PIER_OK);
    assert_status(pier_pipe(loop, &all[2].server, &all[2].client), PIER_OK);
    const uint8_t *data = patterned(MIB);
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        pier_write(all[i].client, data, MIB / 2, NULL, NULL);
        for (size_t at = MIB / 2; at < MIB; at += KIB)
            pier_write(all[i].client, data + at, KIB, NULL, NULL);
        pier_shutdown(all[i].client, NULL, NULL);
        assert_int_equal(expect_pattern_until(all[i].server, 0, PIER_END), MIB);
    }
    assert_true(writes > 0);
    assert_int_equal(writes_that_could_be_read_in_part, 0);
}

TEST(no_write_is_sent_again_after_a_cancel_on_a_pipe_that_hides_how_much_was_read)
{
    char name[64];
    snprintf(name, sizeof name, "\\\\.\\pipe\\pier-narrow-%lu", GetCurrentProcessId());
    HANDLE server =
        CreateNamedPipeA(name, PIPE_ACCESS_DUPLEX, PIPE_TYPE_BYTE, 1, KIB, KIB, 0, NULL);
    pier_stream *client = await_ok(pier_local_connect(loop, name, NULL, RECORD))->stream;
    const uint8_t *data = patterned(20 * KIB);
    pier_op ahead = pier_write(client, data, 10 * KIB, RECORD);
    pier_op cancelled = pier_write(client, data + 10 * KIB, 10 * KIB, RECORD);
    pier_loop_step(loop, 0);
    uint8_t *into = scratch(KIB);
    assert_true(ReadFile(server, into, KIB, &(DWORD){0}, NULL));
    assert_pattern(into, KIB, 0);
    pier_cancel(loop, cancelled);
    await_status(ahead, PIER_ABORTED);
    await_status(cancelled, PIER_CANCELLED);
    close_stream(client);
    assert_false(ReadFile(server, into, KIB, &(DWORD){0}, NULL));
    CloseHandle(server);
}

static pier_stream *connect_one_way(DWORD direction, uint32_t flag, HANDLE *server)
{
    char name[64];
    snprintf(name, sizeof name, "\\\\.\\pipe\\pier-one-way-%lu-%u", GetCurrentProcessId(), flag);
    *server = CreateNamedPipeA(name, direction, PIPE_TYPE_BYTE, 1, KIB, KIB, 0, NULL);
    const pier_local_opts *opts = PIER_OPTS(pier_local_opts, .flags = flag);
    pier_stream *stream = await_ok(pier_local_connect(loop, name, opts, RECORD))->stream;
    /* Windows would refuse access in the other direction, but Wine does not. */
    PUBLIC_OBJECT_BASIC_INFORMATION info;
    assert_int_equal(NtQueryObject((HANDLE)pier_stream_native(stream), ObjectBasicInformation,
                                   &info, sizeof info, NULL),
                     0);
    assert_int_equal(info.GrantedAccess & (FILE_READ_DATA | FILE_WRITE_DATA),
                     direction == PIPE_ACCESS_OUTBOUND ? FILE_READ_DATA : FILE_WRITE_DATA);
    return stream;
}

TEST(another_programs_one_way_pipe_can_be_read_or_written)
{
    HANDLE server;
    pier_stream *reader = connect_one_way(PIPE_ACCESS_OUTBOUND, PIER_LOCAL_READ_ONLY, &server);
    assert_true(WriteFile(server, "out", 3, &(DWORD){0}, NULL));
    CloseHandle(server);
    expect_text(reader, "out");
    await_status(pier_recv(reader, RECORD), PIER_END);

    pier_stream *writer = connect_one_way(PIPE_ACCESS_INBOUND, PIER_LOCAL_WRITE_ONLY, &server);
    send_text(writer, "in");
    await_ok(pier_shutdown(writer, RECORD));
    char text[8] = "";
    assert_true(ReadFile(server, text, sizeof text, &(DWORD){0}, NULL));
    assert_string_equal(text, "in");
    assert_false(ReadFile(server, text, sizeof text, &(DWORD){0}, NULL));
    CloseHandle(server);
}

static pier_credentials credentials_of(pier_stream *stream)
{
    pier_credentials peer;
    assert_status(pier_local_peer_credentials(stream, &peer), PIER_OK);
    return peer;
}

static bool is_impersonating(void)
{
    HANDLE token;
    return OpenThreadToken(GetCurrentThread(), TOKEN_QUERY, TRUE, &token) && CloseHandle(token);
}

TEST(credentials_are_those_of_windows_and_leave_the_threads_token_as_it_was)
{
    HANDLE token;
    char *expected = NULL;
    TOKEN_USER *user = scratch(KIB);
    assert_true(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token));
    assert_true(GetTokenInformation(token, TokenUser, user, KIB, &(DWORD){0}));
    assert_true(CloseHandle(token) && ConvertSidToStringSidA(user->User.Sid, &expected));
    pier_stream *ends[2];
    assert_status(pier_local_pair(loop, &ends[0], &ends[1]), PIER_OK);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        assert_string_equal(credentials_of(ends[i]).sid, expected);
        assert_int_equal(credentials_of(ends[i]).process_id, GetCurrentProcessId());
        assert_false(is_impersonating());
        assert_true(ImpersonateSelf(SecurityImpersonation));
        assert_true(credentials_of(ends[i]).is_same_user);
        assert_true(is_impersonating() && RevertToSelf());
    }
    LocalFree(expected);
}

static BOOL WINAPI need_a_read_first(HANDLE pipe)
{
    (void)pipe;
    SetLastError(ERROR_CANNOT_IMPERSONATE);
    return FALSE;
}

static BOOL WINAPI belong_to_the_system(HANDLE pipe, SECURITY_INFORMATION which, void *descriptor,
                                        DWORD size, DWORD *needed)
{
    static SID system = {SID_REVISION, 1, {SECURITY_NT_AUTHORITY}, {SECURITY_LOCAL_SYSTEM_RID}};
    (void)pipe, (void)which;
    *needed = size;
    return InitializeSecurityDescriptor(descriptor, SECURITY_DESCRIPTOR_REVISION) &&
           SetSecurityDescriptorOwner(descriptor, &system, FALSE);
}

TEST(neither_an_unknown_user_nor_another_user_is_the_same_user)
{
    pair ends;
    assert_status(pier_local_pair(loop, &ends.server, &ends.client), PIER_OK);
    WRAP_IMPORT(ImpersonateNamedPipeClient, need_a_read_first);
    WRAP_IMPORT(GetKernelObjectSecurity, belong_to_the_system);
    assert_string_equal(credentials_of(ends.server).sid, "");
    assert_false(credentials_of(ends.server).is_same_user);
    assert_string_equal(credentials_of(ends.client).sid, "S-1-5-18");
    assert_false(credentials_of(ends.client).is_same_user);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(any_user_can_open_a_public_pipe_as_programs_do_but_cannot_pose_as_its_server),
        CASE(no_write_is_large_enough_to_be_pending_when_the_peer_gets_to_it),
        CASE(no_write_is_sent_again_after_a_cancel_on_a_pipe_that_hides_how_much_was_read),
        CASE(another_programs_one_way_pipe_can_be_read_or_written),
        CASE(credentials_are_those_of_windows_and_leave_the_threads_token_as_it_was),
        CASE(neither_an_unknown_user_nor_another_user_is_the_same_user),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
