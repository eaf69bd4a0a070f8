/* A command as CreateProcessW takes it. A Windows child gets one line and splits it itself, so each
 * argument is quoted for whoever will do that: the C runtime, or cmd.exe. */
#include "win/command.h"

#include "win/batch_file.h"
#include "win/error.h"
#include "win/utf16.h"
#include "win/wine.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* The longest lines, without the terminator. */
enum { MAX_LINE = 32766, MAX_BATCH_LINE = 8191 };

/* A process's directory must leave room for a backslash and a terminator. */
enum { MAX_DIRECTORY = MAX_PATH - 2 };

/* `length` goes on counting when the text is full. */
typedef struct line {
    WCHAR *text;
    size_t length;
} line;

static void put(line *self, WCHAR unit, size_t times)
{
    for (; times > 0; times--, self->length++) {
        if (self->length < MAX_LINE)
            self->text[self->length] = unit;
    }
}

static void put_text(line *self, const WCHAR *text, bool quoted)
{
    put(self, L'"', quoted);
    for (; *text; text++)
        put(self, *text, 1);
    put(self, L'"', quoted);
}

/* Some runtimes expand wildcards that are not in quotes. */
static bool needs_quotes(const WCHAR *argument)
{
    return !*argument || wcspbrk(argument, L" \t\n\v\r\"*?");
}

/* The first word has no escapes, so it cannot hold a quote. */
static pier_status put_name(line *self, const WCHAR *name)
{
    put_text(self, name, needs_quotes(name));
    return wcschr(name, L'"') ? PIER_INVALID : PIER_OK;
}

/* A backslash stands for itself, unless it is one of a run that ends at a quote. */
static pier_status put_argument(line *self, const WCHAR *argument)
{
    bool quoted = needs_quotes(argument);
    size_t backslashes = 0;
    put(self, L' ', 1);
    put(self, L'"', quoted);
    for (; *argument; argument++) {
        if (*argument == L'"')
            put(self, L'\\', backslashes + 1);
        backslashes = *argument == L'\\' ? backslashes + 1 : 0;
        put(self, *argument, 1);
    }
    put(self, L'\\', quoted ? backslashes : 0);
    put(self, L'"', quoted);
    return PIER_OK;
}

/* A batch file pastes its arguments into commands that are then parsed again, in quotes or out of
 * them as its author chose. No escape is right for both, so what could start a command in either is
 * refused. A caret cannot, and stands for itself in quotes. */
static pier_status put_batch_argument(line *self, const WCHAR *argument)
{
    bool quoted = !*argument || wcspbrk(argument, L",;=()*?^");
    const WCHAR *end = argument;
    for (; *end; end++) {
        WORD type = 0;
        GetStringTypeW(CT_CTYPE1, end, 1, &type);
        if (*end < L' ' || (*end >= 0x7F && *end <= 0x9F) || wcschr(L"\"%!&|<>", *end))
            return PIER_UNSAFE_ARGUMENT;
        quoted |= (type & (C1_SPACE | C1_BLANK)) != 0;
    }
    /* A program that it is passed on to would take that backslash to escape the closing quote. */
    if (quoted && end > argument && end[-1] == L'\\')
        return PIER_UNSAFE_ARGUMENT;
    put(self, L' ', 1);
    put_text(self, argument, quoted);
    return PIER_OK;
}

typedef pier_status put_fn(line *self, const WCHAR *word);

static pier_status put_words(pier__caller *caller, line *self, char *const *words, put_fn *put_word)
{
    pier_status status = PIER_OK;
    for (; status == PIER_OK && *words; words++) {
        WCHAR *word;
        status = pier__answer(caller, pier__widen(*words, &word));
        if (status == PIER_OK)
            status = put_word(self, word);
        if (status == PIER_OK && self->length > MAX_LINE)
            status = PIER_LIMIT;
        free(word);
    }
    return status;
}

static pier_status put_command(pier__caller *caller, line *self, char *const *arguments)
{
    pier_status status = put_words(caller, self, (char *[]){arguments[0], NULL}, put_name);
    return status == PIER_OK ? put_words(caller, self, arguments + 1, put_argument) : status;
}

static bool has_caret(char *const *words)
{
    while (*words && !strchr(*words, '^'))
        words++;
    return *words != NULL;
}

/* The switches overrule the registry: no AutoRun command, and no expansion of "!". With /s the
 * outermost quotes go, and the rest stays as it is. */
static pier_status put_batch_command(pier__caller *caller, line *self, const WCHAR *script,
                                     char *const *arguments)
{
    if (wcspbrk(script, L"%\""))
        return PIER_UNSAFE_ARGUMENT; /* quotes do not stop these */
    put_text(self, L"cmd.exe /d /e:on /v:off /s /c \"", false);
    put_text(self, script, true);
    pier_status status = put_words(caller, self, arguments + 1, put_batch_argument);
    put(self, L'"', 1);
    if (status == PIER_OK && self->length > MAX_BATCH_LINE)
        return PIER_LIMIT;
    return status == PIER_OK && has_caret(arguments + 1) ? pier__batch_check_carets(caller, script)
                                                         : status;
}

/* Windows ignores dots and spaces at the end of a name, and so must this: CreateProcessW would
 * hand a batch file that went unnoticed to cmd.exe by itself. */
static bool is_batch_file(const WCHAR *path)
{
    size_t length = wcslen(path);
    while (length > 0 && (path[length - 1] == L'.' || path[length - 1] == L' '))
        length--;
    return length >= 4 &&
           (CompareStringOrdinal(path + length - 4, 4, L".bat", 4, TRUE) == CSTR_EQUAL ||
            CompareStringOrdinal(path + length - 4, 4, L".cmd", 4, TRUE) == CSTR_EQUAL);
}

/* Never by COMSPEC or a search, which whoever sets the environment or the directory controls. */
static DWORD find_interpreter(WCHAR **program)
{
    static const WCHAR name[] = L"\\cmd.exe";
    WCHAR *path = malloc(MAX_PATH * sizeof *path + sizeof name);
    if (!path)
        return ERROR_NOT_ENOUGH_MEMORY;
    free(*program);
    *program = path;
    UINT length = GetSystemDirectoryW(path, MAX_PATH);
    if (length == 0 || length >= MAX_PATH)
        return length ? ERROR_FILENAME_EXCED_RANGE : GetLastError();
    memcpy(path + length, name, sizeof name);
    return 0;
}

/* Turns "\\?\C:\a" into "C:\a" and "\\?\UNC\a" into "\\a", in place. */
static const WCHAR *strip_prefix(WCHAR *path)
{
    WCHAR *plain = path + pier__path_removable_prefix(path, wcslen(path));
    if (plain[1] == L'\\')
        plain[0] = L'\\';
    return plain;
}

/* Makes a path absolute, in the plain form that cmd.exe and most programs need. One that is too
 * long for that goes by its 8.3 names if that helps, and else keeps the prefix "\\?\". */
static DWORD widen_path(const char *text, bool may_shorten, WCHAR **wide)
{
    pier__path path;
    DWORD error = pier__path_absolute(&path, text);
    if (error)
        return error;
    pier__path_for_win32(&path);
    size_t length = path.length;
    if (may_shorten && length - 4 > MAX_DIRECTORY &&
        GetShortPathNameW(path.text, path.text, PIER__PATH_CAPACITY))
        length = wcslen(path.text);
    *wide = _wcsdup(length - 4 < MAX_PATH ? strip_prefix(path.text) : path.text);
    return *wide ? 0 : ERROR_NOT_ENOUGH_MEMORY;
}

static DWORD widen_environment(char *const *variables, WCHAR **block)
{
    size_t capacity = 2; /* even a block with no variables ends in two terminators */
    for (char *const *each = variables; *each; each++)
        capacity += strlen(*each) + 1;
    *block = calloc(capacity, sizeof **block);
    DWORD error = *block ? 0 : ERROR_NOT_ENOUGH_MEMORY;
    for (size_t used = 0, length = 0; !error && *variables; variables++, used += length + 1)
        error = pier__widen_into(*block + used, capacity - used, *variables, strlen(*variables),
                                 &length);
    return error;
}

static pier_status make_line(pier__caller *caller, char *const *arguments, pier__wide_command *wide)
{
    wide->line = calloc(MAX_LINE + 1, sizeof *wide->line);
    if (!wide->line)
        return PIER_NO_MEMORY;
    line builder = {wide->line};
    if (is_batch_file(wide->program)) {
        pier_status status = put_batch_command(caller, &builder, wide->program, arguments);
        return status == PIER_OK ? pier__answer(caller, find_interpreter(&wide->program)) : status;
    }
    /* Wine would start a program of its host's, with no handle to wait for or to kill it by. */
    DWORD type;
    if (pier__is_wine() && !GetBinaryTypeW(wide->program, &type))
        return pier__answer(caller, ERROR_BAD_EXE_FORMAT);
    return put_command(caller, &builder, arguments);
}

pier_status pier__command_widen(pier__caller *caller, const pier__command *command,
                                pier__wide_command *wide)
{
    DWORD error = widen_path(command->program, false, &wide->program);
    if (!error && command->directory)
        error = widen_path(command->directory, true, &wide->directory);
    if (!error)
        error = widen_environment(command->environment, &wide->environment);
    if (error)
        return pier__answer(caller, error);
    if (wide->directory && wcslen(wide->directory) > MAX_DIRECTORY)
        return PIER_LIMIT;
    return make_line(caller, command->arguments, wide);
}

void pier__command_free(pier__wide_command *wide)
{
    free(wide->program);
    free(wide->line);
    free(wide->environment);
    free(wide->directory);
}
