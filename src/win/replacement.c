/* Creates a replacement file that has the owner, the ACLs and the attributes of the file that it
 * will replace. ReplaceFileW would preserve most of these, but it is not atomic. The static
 * functions that return a DWORD return 0 or a Windows error code. */
#include "win/error.h"
#include "win/fs.h"
#include "win/object.h"
#include "win/path_at.h"

#include <stdlib.h>
#include <string.h>
#include <wincrypt.h>
#include <winefs.h>
#include <winioctl.h>

/* The attributes that a user sets. The other attributes describe how the contents are stored. */
enum {
    USER_ATTRIBUTES = FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM |
                      FILE_ATTRIBUTE_TEMPORARY | FILE_ATTRIBUTE_NOT_CONTENT_INDEXED
};

/* The integrity label and the resource attributes in the system ACL (SACL) also control access.
 * Unlike the SACL's audit entries, they can be read without a privilege. */
enum { SACL_PARTS = LABEL_SECURITY_INFORMATION | ATTRIBUTE_SECURITY_INFORMATION };

typedef union security {
    SECURITY_DESCRIPTOR_RELATIVE head;
    char bytes[sizeof(SECURITY_DESCRIPTOR_RELATIVE) +
               2 * (size_t)(UINT16_MAX + SECURITY_MAX_SID_SIZE)];
} security;

typedef struct file {
    HANDLE handle;
    FILE_BASIC_INFO basic;
    security security;
} file;

static DWORD read_metadata(file *self)
{
    const SECURITY_INFORMATION parts =
        OWNER_SECURITY_INFORMATION | GROUP_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
    if (!GetFileInformationByHandleEx(self->handle, FileBasicInfo, &self->basic,
                                      sizeof self->basic))
        return GetLastError();
    DWORD size;
    security *into = &self->security;
    if (GetKernelObjectSecurity(self->handle, parts | SACL_PARTS, into, sizeof *into, &size) ||
        GetKernelObjectSecurity(self->handle, parts, into, sizeof *into, &size))
        return 0;
    into->head = (SECURITY_DESCRIPTOR_RELATIVE){0}; /* FAT has no security descriptors */
    return pier__nt_is_unsupported(GetLastError()) ? 0 : GetLastError();
}

static DWORD set_security(HANDLE handle, SECURITY_INFORMATION parts, security *from)
{
    return pier__error_unless(SetKernelObjectSecurity(handle, parts, from));
}

static bool is_same_sid(security *one, DWORD offset, security *other, DWORD other_offset)
{
    return !offset || (other_offset && EqualSid(one->bytes + offset, other->bytes + other_offset));
}

/* An ACL identifies users by their SIDs, so a change of owner affects access only if the ACL has an
 * entry for the OWNER RIGHTS SID. */
static bool has_owner_rights_entry(security *self)
{
    SID owner_rights = {SID_REVISION, 1, {SECURITY_CREATOR_SID_AUTHORITY}, {4}};
    ACL *acl = self->head.Dacl ? (void *)(self->bytes + self->head.Dacl) : NULL;
    void *entry;
    for (DWORD i = 0; acl && GetAce(acl, i, &entry); i++) {
        ACCESS_ALLOWED_ACE *plain = entry;
        if (plain->Header.AceType <= ACCESS_DENIED_ACE_TYPE &&
            EqualSid(&plain->SidStart, &owner_rights))
            return true;
    }
    return false;
}

/* Only a privileged user can assign a file to another owner, so a failure is tolerated if it
 * changes nobody's access. */
static DWORD copy_owner(pier__replacement *replacement, security *old, file *new)
{
    security *current = &new->security;
    DWORD error = 0;
    if (!is_same_sid(old, old->head.Group, current, current->head.Group))
        error = set_security(new->handle, GROUP_SECURITY_INFORMATION, old);
    if (!error && !is_same_sid(old, old->head.Owner, current, current->head.Owner))
        error = set_security(new->handle, OWNER_SECURITY_INFORMATION, old);
    if (!error || pier__is_shortage_error(error))
        return error;
    replacement->is_exact = false;
    return has_owner_rights_entry(old) ? ERROR_ACCESS_DENIED : 0;
}

static bool is_same_acl(const security *one, DWORD offset, const security *other,
                        DWORD other_offset)
{
    if (!offset || !other_offset)
        return offset == other_offset;
    const ACL *acl = (const void *)(one->bytes + offset);
    const ACL *other_acl = (const void *)(other->bytes + other_offset);
    return acl->AclSize == other_acl->AclSize && memcmp(acl, other_acl, acl->AclSize) == 0;
}

/* A failure to set the ACLs is harmless if the new file has inherited identical ACLs. */
static DWORD copy_acls(security *old, const file *new)
{
    SECURITY_DESCRIPTOR_RELATIVE *head = &old->head;
    const security *current = &new->security;
    if (!head->Revision)
        return 0;
    /* Without this flag, the new ACL would stop inheriting changes from its directory's ACL. */
    if (head->Control & SE_DACL_AUTO_INHERITED)
        head->Control |= SE_DACL_AUTO_INHERIT_REQ;
    bool has_same_sacl = is_same_acl(old, head->Sacl, current, current->head.Sacl);
    DWORD error = set_security(new->handle,
                               DACL_SECURITY_INFORMATION | (has_same_sacl ? 0 : SACL_PARTS), old);
    if (!error || pier__is_shortage_error(error))
        return error;
    bool is_same = has_same_sacl && is_same_acl(old, head->Dacl, current, current->head.Dacl);
    return is_same ? 0 : ERROR_ACCESS_DENIED;
}

/* Fails if the replacement would change the file's encryption, or who can decrypt the file. A new
 * file is encrypted only for the user who creates it, and a new file in an encrypted directory is
 * always encrypted. */
static DWORD check_encryption(const char *target, const file *old, const file *new)
{
    if ((old->basic.FileAttributes ^ new->basic.FileAttributes) & FILE_ATTRIBUTE_ENCRYPTED)
        return ERROR_ACCESS_DENIED;
    if (!(old->basic.FileAttributes & FILE_ATTRIBUTE_ENCRYPTED))
        return 0;
    pier__path path;
    ENCRYPTION_CERTIFICATE_HASH_LIST *users;
    DWORD error = pier__path_absolute(&path, target);
    if (!error)
        error = QueryUsersOnEncryptedFile(pier__path_for_win32(&path), &users);
    if (error)
        return pier__is_shortage_error(error) ? error : ERROR_ACCESS_DENIED;
    error = users->nCert_Hash > 1 ? ERROR_ACCESS_DENIED : 0;
    FreeEncryptionCertificateHashList(users);
    return error;
}

static DWORD copy_compression(pier__replacement *replacement, const file *old, const file *new)
{
    DWORD wanted = old->basic.FileAttributes & FILE_ATTRIBUTE_COMPRESSED;
    if (wanted == (new->basic.FileAttributes &FILE_ATTRIBUTE_COMPRESSED))
        return 0;
    USHORT format = wanted ? COMPRESSION_FORMAT_DEFAULT : COMPRESSION_FORMAT_NONE;
    DWORD error = pier__file_control(new->handle, FSCTL_SET_COMPRESSION,
                                     (pier_space){&format, sizeof format}, NULL, &(DWORD){0});
    replacement->is_exact &= !error;
    return pier__is_shortage_error(error) ? error : 0;
}

static DWORD copy_basic_info(const file *old, const file *new)
{
    FILE_BASIC_INFO basic = {.CreationTime = old->basic.CreationTime,
                             .FileAttributes = (old->basic.FileAttributes & USER_ATTRIBUTES) |
                                               FILE_ATTRIBUTE_ARCHIVE};
    return pier__error_unless(
        SetFileInformationByHandle(new->handle, FileBasicInfo, &basic, sizeof basic));
}

/* The order matters. A named stream can be opened separately, so the streams are copied after the
 * ACLs that protect them. The read-only attribute is set last, because it prevents the creation of
 * streams. */
static DWORD copy_metadata(const pier__caller *caller, pier__replacement *replacement, file *old,
                           file *new)
{
    DWORD error = read_metadata(new);
    if (!error)
        error = check_encryption(replacement->target, old, new);
    if (!error)
        error = copy_compression(replacement, old, new);
    if (!error)
        error = pier__copy_extended_attributes(old->handle, new->handle);
    if (!error)
        error = copy_owner(replacement, &old->security, new);
    if (!error)
        error = copy_acls(&old->security, new);
    if (!error)
        error = pier__copy_named_streams(caller, old->handle, new->handle);
    return error ? error : copy_basic_info(old, new);
}

/* The new file starts with the ACL that it inherits from its directory, so the open does not share
 * read access. */
static DWORD create(pier__replacement *replacement, const file *old, file *new)
{
    pier__open_params params = {
        .access = GENERIC_READ | GENERIC_WRITE | WRITE_DAC | WRITE_OWNER,
        .disposition = FILE_CREATE,
        .options = FILE_OPEN_REPARSE_POINT,
        .attributes =
            FILE_ATTRIBUTE_ARCHIVE | (old->basic.FileAttributes & FILE_ATTRIBUTE_ENCRYPTED),
        .unshared = FILE_SHARE_READ | FILE_SHARE_WRITE,
    };
    pier__path path;
    DWORD error = pier__path_absolute(&path, replacement->path);
    if (!error)
        error = pier__nt_open(NULL, &path, params, &new->handle);
    if (error == ERROR_ACCESS_DENIED) { /* a network share may allow writes but not ACL changes */
        params.access = GENERIC_READ | GENERIC_WRITE;
        error = pier__nt_open(NULL, &path, params, &new->handle);
    }
    replacement->is_open = replacement->is_exact = !error;
    if (!error)
        *pier__object_of(&replacement->file) = (pier__object){.handle = new->handle};
    return error;
}

/* The target is opened with DELETE access so that the call fails if the target may not be deleted.
 * The new file would get the same ACL, and then could not be deleted either. */
pier_status pier__win_make_replacement(pier__caller *caller, pier__replacement *replacement)
{
    file *old = malloc(2 * sizeof *old);
    if (!old)
        return pier__call_result(caller, ERROR_NOT_ENOUGH_MEMORY);
    file *new = old + 1;
    DWORD error = pier__path_at_open((pier__path_at){replacement->target, true},
                                     READ_CONTROL | DELETE | FILE_READ_EA, &old->handle);
    if (!error) {
        error = read_metadata(old);
        if (!error)
            error = create(replacement, old, new);
        if (!error)
            error = copy_metadata(caller, replacement, old, new);
        CloseHandle(old->handle);
    }
    free(old);
    return pier__call_result(caller, error);
}
