/* Making a file that has the owner, the access rights and the attributes of another. ReplaceFileW
 * would carry most of them over, but it is not atomic. The steps return 0 or an error. */
#include "win/error.h"
#include "win/fs.h"
#include "win/object.h"
#include "win/path_at.h"

#include <stdlib.h>
#include <string.h>
#include <wincrypt.h>
#include <winefs.h>
#include <winioctl.h>

/* The attributes that a user sets. The others describe how the contents are stored. */
enum {
    CHOSEN_ATTRIBUTES = FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM |
                        FILE_ATTRIBUTE_TEMPORARY | FILE_ATTRIBUTE_NOT_CONTENT_INDEXED
};

/* The system list's integrity label and resource attributes decide access too. Unlike its audit
 * entries, they can be read without a privilege. */
enum { SYSTEM_LIST = LABEL_SECURITY_INFORMATION | ATTRIBUTE_SECURITY_INFORMATION };

typedef union security {
    SECURITY_DESCRIPTOR_RELATIVE head;
    char room[sizeof(SECURITY_DESCRIPTOR_RELATIVE) +
              2 * (size_t)(UINT16_MAX + SECURITY_MAX_SID_SIZE)];
} security;

typedef struct file {
    HANDLE handle;
    FILE_BASIC_INFO basics;
    security security;
} file;

static DWORD describe(file *self)
{
    const SECURITY_INFORMATION parts =
        OWNER_SECURITY_INFORMATION | GROUP_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
    if (!GetFileInformationByHandleEx(self->handle, FileBasicInfo, &self->basics,
                                      sizeof self->basics))
        return GetLastError();
    DWORD size;
    security *into = &self->security;
    if (GetKernelObjectSecurity(self->handle, parts | SYSTEM_LIST, into, sizeof *into, &size) ||
        GetKernelObjectSecurity(self->handle, parts, into, sizeof *into, &size))
        return 0;
    into->head = (SECURITY_DESCRIPTOR_RELATIVE){0}; /* FAT has no security */
    return pier__nt_lacks(GetLastError()) ? 0 : GetLastError();
}

static DWORD set_security(HANDLE handle, SECURITY_INFORMATION parts, security *from)
{
    return pier__error_unless(SetKernelObjectSecurity(handle, parts, from));
}

static bool is_same_sid(security *one, DWORD offset, security *other, DWORD other_offset)
{
    return !offset || (other_offset && EqualSid(one->room + offset, other->room + other_offset));
}

/* A list names its users, so the owner's identity matters only to an entry for "owner rights". */
static bool has_owner_rights_entry(security *self)
{
    SID owner_rights = {SID_REVISION, 1, {SECURITY_CREATOR_SID_AUTHORITY}, {4}};
    ACL *list = self->head.Dacl ? (void *)(self->room + self->head.Dacl) : NULL;
    void *entry;
    for (DWORD i = 0; list && GetAce(list, i, &entry); i++) {
        ACCESS_ALLOWED_ACE *plain = entry;
        if (plain->Header.AceType <= ACCESS_DENIED_ACE_TYPE &&
            EqualSid(&plain->SidStart, &owner_rights))
            return true;
    }
    return false;
}

/* Only a privileged user can give a file away. */
static DWORD keep_owner(pier__replacement *made, security *old, file *new)
{
    security *fresh = &new->security;
    DWORD error = 0;
    if (!is_same_sid(old, old->head.Group, fresh, fresh->head.Group))
        error = set_security(new->handle, GROUP_SECURITY_INFORMATION, old);
    if (!error && !is_same_sid(old, old->head.Owner, fresh, fresh->head.Owner))
        error = set_security(new->handle, OWNER_SECURITY_INFORMATION, old);
    if (!error || pier__ran_short(error))
        return error;
    made->is_exact = false;
    return has_owner_rights_entry(old) ? ERROR_ACCESS_DENIED : 0;
}

static bool is_same_list(const security *one, DWORD offset, const security *other,
                         DWORD other_offset)
{
    if (!offset || !other_offset)
        return offset == other_offset;
    const ACL *list = (const void *)(one->room + offset);
    const ACL *other_list = (const void *)(other->room + other_offset);
    return list->AclSize == other_list->AclSize && memcmp(list, other_list, list->AclSize) == 0;
}

/* A list that cannot be set does no harm if the new file has inherited the same. */
static DWORD keep_lists(security *old, const file *new)
{
    SECURITY_DESCRIPTOR_RELATIVE *head = &old->head;
    const security *fresh = &new->security;
    if (!head->Revision)
        return 0;
    /* Or else the list would stop following its directory's. */
    if (head->Control & SE_DACL_AUTO_INHERITED)
        head->Control |= SE_DACL_AUTO_INHERIT_REQ;
    bool has_same_system_list = is_same_list(old, head->Sacl, fresh, fresh->head.Sacl);
    DWORD error = set_security(
        new->handle, DACL_SECURITY_INFORMATION | (has_same_system_list ? 0 : SYSTEM_LIST), old);
    if (!error || pier__ran_short(error))
        return error;
    bool is_same = has_same_system_list && is_same_list(old, head->Dacl, fresh, fresh->head.Dacl);
    return is_same ? 0 : ERROR_ACCESS_DENIED;
}

/* A new file is encrypted for its maker alone, and in an encrypted directory it always is. */
static DWORD check_encryption(const char *target, const file *old, const file *new)
{
    if ((old->basics.FileAttributes ^ new->basics.FileAttributes) & FILE_ATTRIBUTE_ENCRYPTED)
        return ERROR_ACCESS_DENIED;
    if (!(old->basics.FileAttributes & FILE_ATTRIBUTE_ENCRYPTED))
        return 0;
    pier__path path;
    ENCRYPTION_CERTIFICATE_HASH_LIST *users;
    DWORD error = pier__path_absolute(&path, target);
    if (!error)
        error = QueryUsersOnEncryptedFile(pier__path_for_win32(&path), &users);
    if (error)
        return pier__ran_short(error) ? error : ERROR_ACCESS_DENIED;
    error = users->nCert_Hash > 1 ? ERROR_ACCESS_DENIED : 0;
    FreeEncryptionCertificateHashList(users);
    return error;
}

static DWORD keep_compression(pier__replacement *made, const file *old, const file *new)
{
    DWORD wanted = old->basics.FileAttributes & FILE_ATTRIBUTE_COMPRESSED;
    if (wanted == (new->basics.FileAttributes &FILE_ATTRIBUTE_COMPRESSED))
        return 0;
    USHORT format = wanted ? COMPRESSION_FORMAT_DEFAULT : COMPRESSION_FORMAT_NONE;
    DWORD error = pier__file_control(new->handle, FSCTL_SET_COMPRESSION,
                                     (pier_space){&format, sizeof format}, NULL, &(DWORD){0});
    made->is_exact &= !error;
    return pier__ran_short(error) ? error : 0;
}

static DWORD keep_basics(const file *old, const file *new)
{
    FILE_BASIC_INFO basics = {.CreationTime = old->basics.CreationTime,
                              .FileAttributes = (old->basics.FileAttributes & CHOSEN_ATTRIBUTES) |
                                                FILE_ATTRIBUTE_ARCHIVE};
    return pier__error_unless(
        SetFileInformationByHandle(new->handle, FileBasicInfo, &basics, sizeof basics));
}

/* Each named stream can be opened by itself, so they come after the lists that guard them. The
 * read-only attribute comes last, as it forbids making them. */
static DWORD keep_all(const pier__caller *caller, pier__replacement *made, file *old, file *new)
{
    DWORD error = describe(new);
    if (!error)
        error = check_encryption(made->target, old, new);
    if (!error)
        error = keep_compression(made, old, new);
    if (!error)
        error = pier__copy_extended_attributes(old->handle, new->handle);
    if (!error)
        error = keep_owner(made, &old->security, new);
    if (!error)
        error = keep_lists(&old->security, new);
    if (!error)
        error = pier__copy_named_streams(caller, old->handle, new->handle);
    return error ? error : keep_basics(old, new);
}

/* It has its directory's list at first, so it is not shared for reading. */
static DWORD create(pier__replacement *made, const file *old, file *new)
{
    pier__open_params how = {
        .access = GENERIC_READ | GENERIC_WRITE | WRITE_DAC | WRITE_OWNER,
        .disposition = FILE_CREATE,
        .options = FILE_OPEN_REPARSE_POINT,
        .attributes =
            FILE_ATTRIBUTE_ARCHIVE | (old->basics.FileAttributes & FILE_ATTRIBUTE_ENCRYPTED),
        .shares_only_name = true,
    };
    pier__path path;
    DWORD error = pier__path_absolute(&path, made->path);
    if (!error)
        error = pier__nt_open(NULL, &path, how, &new->handle);
    if (error == ERROR_ACCESS_DENIED) { /* a share may allow changes, but not of rights */
        how.access = GENERIC_READ | GENERIC_WRITE;
        error = pier__nt_open(NULL, &path, how, &new->handle);
    }
    made->is_open = made->is_exact = !error;
    if (!error)
        *pier__object_of(&made->file) = (pier__object){.handle = new->handle};
    return error;
}

/* A target that may not be deleted is denied: its list would keep the new file from that too. */
pier_status pier__win_make_replacement(pier__caller *caller, pier__replacement *made)
{
    file *old = malloc(2 * sizeof *old);
    if (!old)
        return pier__answer(caller, ERROR_NOT_ENOUGH_MEMORY);
    file *new = old + 1;
    DWORD error = pier__path_at_open((pier__path_at){made->target, true},
                                     READ_CONTROL | DELETE | FILE_READ_EA, &old->handle);
    if (!error) {
        error = describe(old);
        if (!error)
            error = create(made, old, new);
        if (!error)
            error = keep_all(caller, made, old, new);
        CloseHandle(old->handle);
    }
    free(old);
    return pier__answer(caller, error);
}
