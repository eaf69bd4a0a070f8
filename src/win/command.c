/* Builds the command line and the environment block for CreateProcessW. A Windows child process
 * receives a single command line and splits it itself. Each argument is therefore quoted for the
 * parser that will split the line: the C runtime, or cmd.exe. */
#include "win/command.h"

#include "win/batch_file.h"
#include "win/error.h"
#include "win/utf16.h"
#include "win/wine.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* The maximum lengths of a command line, in UTF-16 code units without the terminator. */
enum { MAX_LINE = 32766, MAX_BATCH_LINE = 8191 };

/* A working directory must leave room within MAX_PATH for a backslash and a terminator. */
enum { MAX_DIRECTORY = MAX_PATH - 2 };

/* A command line under construction. `length` keeps counting after `text` is full, so that the
 * caller can detect an overflow. */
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

/* Wildcards need quotes too, because some C runtimes expand unquoted wildcards. */
static bool needs_quotes(const WCHAR *argument)
{
    return !*argument || wcspbrk(argument, L" \t\n\v\r\"*?");
}

/* The program's name is parsed without escape sequences, so it cannot contain a quote. */
static pier_status put_name(line *self, const WCHAR *name)
{
    put_text(self, name, needs_quotes(name));
    return wcschr(name, L'"') ? PIER_INVALID : PIER_OK;
}

/* The C runtime treats backslashes literally, except for a run of backslashes that ends at a quote.
 * Such a run must be doubled. */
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

static pier_status put_verbatim(line *self, const WCHAR *argument)
{
    put(self, L' ', 1);
    put_text(self, argument, false);
    return PIER_OK;
}

/* A batch file substitutes its arguments into commands, which cmd.exe then parses again. The file's
 * author decides whether an argument lands inside or outside quotes, and no escaping is correct for
 * both cases. So this rejects every character that could start a command in either case. A caret is
 * allowed: it cannot start a command, and it is literal inside quotes. */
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
    /* If the batch file passes the argument on to a program, that program would treat a trailing
     * backslash as an escape for the closing quote. */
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
        status = pier__call_result(caller, pier__widen(*words, &word));
        if (status == PIER_OK)
            status = put_word(self, word);
        if (status == PIER_OK && self->length > MAX_LINE)
            status = PIER_LIMIT;
        free(word);
    }
    return status;
}

static pier_status put_command(pier__caller *caller, line *self, const pier__command *command)
{
    put_fn *put_word = command->flags & PIER_SPAWN_VERBATIM ? put_verbatim : put_argument;
    pier_status status = put_words(caller, self, (char *[]){command->arguments[0], NULL}, put_name);
    return status == PIER_OK ? put_words(caller, self, command->arguments + 1, put_word) : status;
}

static bool has_caret(char *const *words)
{
    while (*words && !strchr(*words, '^'))
        words++;
    return *words != NULL;
}

/* Builds the cmd.exe command line that runs a batch file. The switches override the registry
 * settings: /d disables the AutoRun command, and /v:off disables the expansion of "!". With /s,
 * cmd.exe removes the outermost quotes and leaves the rest unchanged. */
static pier_status put_batch_command(pier__caller *caller, line *self, const WCHAR *script,
                                     char *const *arguments)
{
    if (wcspbrk(script, L"%\""))
        return PIER_UNSAFE_ARGUMENT; /* quoting does not protect these characters */
    put_text(self, L"cmd.exe /d /e:on /v:off /s /c \"", false);
    put_text(self, script, true);
    pier_status status = put_words(caller, self, arguments + 1, put_batch_argument);
    put(self, L'"', 1);
    if (status == PIER_OK && self->length > MAX_BATCH_LINE)
        return PIER_LIMIT;
    return status == PIER_OK && has_caret(arguments + 1) ? pier__batch_check_carets(caller, script)
                                                         : status;
}

/* Windows ignores trailing dots and spaces in a file name, so this check must ignore them too. If
 * it missed a batch file, CreateProcessW itself would pass the file to cmd.exe. */
static bool is_batch_file(const WCHAR *path)
{
    size_t length = wcslen(path);
    while (length > 0 && (path[length - 1] == L'.' || path[length - 1] == L' '))
        length--;
    return length >= 4 &&
           (CompareStringOrdinal(path + length - 4, 4, L".bat", 4, TRUE) == CSTR_EQUAL ||
            CompareStringOrdinal(path + length - 4, 4, L".cmd", 4, TRUE) == CSTR_EQUAL);
}

/* Replaces `*program` with the path of cmd.exe in the system directory. It does not use COMSPEC or
 * a search, because whoever sets the environment or the working directory would control the
 * result. */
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

/* Converts a path to an absolute UTF-16 path without a prefix, which is the form that cmd.exe and
 * most programs need. If the path is too long and `may_shorten` is set, this tries its 8.3 short
 * names. A path that is still too long keeps the prefix "\\?\". */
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
    size_t capacity = 2; /* even an empty block ends in two terminators */
    for (char *const *each = variables; *each; each++)
        capacity += strlen(*each) + 1;
    *block = calloc(capacity, sizeof **block);
    DWORD error = *block ? 0 : ERROR_NOT_ENOUGH_MEMORY;
    for (size_t used = 0, length = 0; !error && *variables; variables++, used += length + 1)
        error = pier__widen_into(*block + used, capacity - used, *variables, strlen(*variables),
                                 &length);
    return error;
}

static pier_status make_line(pier__caller *caller, const pier__command *command,
                             pier__wide_command *wide)
{
    wide->line = calloc(MAX_LINE + 1, sizeof *wide->line);
    if (!wide->line)
        return PIER_NO_MEMORY;
    line builder = {wide->line};
    if (is_batch_file(wide->program)) {
        pier_status status = put_batch_command(caller, &builder, wide->program, command->arguments);
        return status == PIER_OK ? pier__call_result(caller, find_interpreter(&wide->program))
                                 : status;
    }
    /* Wine would start a native Unix program, but would return no Windows handle with which to wait
     * for the program or to kill it. */
    DWORD type;
    if (pier__is_wine() && !GetBinaryTypeW(wide->program, &type))
        return pier__call_result(caller, ERROR_BAD_EXE_FORMAT);
    return put_command(caller, &builder, command);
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
        return pier__call_result(caller, error);
    if (wide->directory && wcslen(wide->directory) > MAX_DIRECTORY)
        return PIER_LIMIT;
    return make_line(caller, command, wide);
}

void pier__command_free(pier__wide_command *wide)
{
    free(wide->program);
    free(wide->line);
    free(wide->environment);
    free(wide->directory);
}
