/* Fuzzes Windows text and paths. Text must convert both ways without loss. A path must be
 * normalised to one form, which stays on its volume and means the same when it is normalised
 * again. */
#include "win32.h"

#include "fuzz.h"

static pier__path path, other;

static void check_bytes(input bytes)
{
    WCHAR *units = malloc((bytes.size + 1) * sizeof *units);
    size_t length;
    REQUIRE(units);
    DWORD error =
        pier__widen_into(units, bytes.size + 1, (const char *)bytes.data, bytes.size, &length);
    REQUIRE(!error || error == ERROR_NO_UNICODE_TRANSLATION);
    if (!error) {
        char *back = malloc(PIER__NARROW_SIZE(length));
        REQUIRE(back);
        REQUIRE(are_equal(back, pier__narrow_into(back, units, length), bytes.data, bytes.size));
        free(back);
    }
    free(units);
}

static void check_units(input bytes)
{
    enum { MOST = 16 };
    WCHAR units[MOST];
    WCHAR back[MOST + 1];
    char text[PIER__NARROW_SIZE(MOST)];
    size_t count = 0;
    for (; count < MOST && 2 * count + 1 < bytes.size; count++)
        units[count] = bytes.data[2 * count] << 8 | bytes.data[2 * count + 1];
    size_t length;
    size_t size = pier__narrow_into(text, units, count);
    REQUIRE(pier__widen_into(back, count + 1, text, size, &length) == 0);
    REQUIRE(are_equal(back, length * sizeof *back, units, count * sizeof *units));
}

static bool is_same(const pier__path *one, const pier__path *another)
{
    /* "unc" is one of the kernel's names, which have no case. */
    return one->length == another->length && wcsncasecmp(one->text, another->text, 8) == 0 &&
           (one->length <= 8 || wcscmp(one->text + 8, another->text + 8) == 0);
}

/* Walks up to the volume, and checks that every component is an ordinary name. */
static void check_names(void)
{
    other.length = path.length;
    wmemcpy(other.text, path.text, path.length + 1);
    for (size_t end = other.length, start; (start = pier__path_to_parent(&other));
         end = other.length) {
        REQUIRE(start < end && end - start <= 255 && other.length < end);
        REQUIRE(end - start > 2 || wcsncmp(path.text + start, L"..", end - start) != 0);
        REQUIRE(path.text[start - 1] == L'\\' && wcscspn(path.text + start, L"\\") == end - start);
    }
}

/* A path on a drive, or from the current directory, worked out on its bytes. */
static void check_against_model(const char *text, const char *presented)
{
    bool has_drive = pier__path_root_length(text) == 3 && text[1] == ':';
    if (!has_drive && (pier__path_root_length(text) > 0 || strcasecmp(text, "nul") == 0))
        return;
    char *model = calloc(strlen(text) + sizeof CURRENT_DIRECTORY + 2, 1);
    REQUIRE(model);
    size_t length = has_drive ? 2 : strlen(CURRENT_DIRECTORY);
    strncat(model, has_drive ? text : CURRENT_DIRECTORY, length);
    for (const char *name = text + (has_drive ? 3 : 0); *name; name += strspn(name, "/\\")) {
        size_t size = strcspn(name, "/\\");
        if (are_equal(name, size, "..", 2)) {
            while (length > 2 && model[--length] != '\\') {
            }
        } else if (size > 0 && !are_equal(name, size, ".", 1)) {
            model[length++] = '\\';
            memcpy(model + length, name, size);
            length += size;
        }
        name += size;
    }
    model[length] = '\\';
    REQUIRE(are_equal(model, length + (length == 2), presented, strlen(presented)));
    free(model);
}

static void check_absolute(const char *text)
{
    REQUIRE(pier__path_root_length(text) <= strlen(text));
    if (pier__path_absolute(&path, text) != 0)
        return;
    REQUIRE(wcslen(path.text) == path.length && wcsncmp(path.text, L"\\??\\", 4) == 0);
    REQUIRE(!wcschr(path.text, L'/'));
    check_names();

    char *presented = pier__path_to_utf8(path.text, path.length);
    REQUIRE(presented);
    check_against_model(text, presented);
    REQUIRE(pier__path_absolute(&other, presented) == 0 && is_same(&path, &other));
    free(presented);
}

static void check_relative(const char *text)
{
    if (pier__path_relative(&path, text) != 0)
        return;
    char *back = pier__narrow(path.text, path.length);
    REQUIRE(back && !strpbrk(back, "/:") && strlen(back) + path.names_directory == strlen(text));
    for (size_t i = 0; back[i]; i++)
        REQUIRE(back[i] == '\\' ? text[i] == '/' : text[i] == back[i]);
    free(back);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input bytes = {data, size};
    check_bytes(bytes);
    check_units(bytes);
    char *text = take_text(&bytes);
    check_absolute(text);
    check_relative(text);
    free(text);
    return 0;
}
