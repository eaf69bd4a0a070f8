/* Scans a batch file to decide whether a caret (^) in an argument passes through it unchanged.
 *
 * cmd.exe keeps a caret that is inside quotes, so %*, %1 and "%~1" are safe. It drops a caret that
 * is outside quotes, as in %~1 and "%1", or that is on a line with a delayed expansion. CALL
 * doubles a caret. After SET or FOR, the scanner cannot track where the argument goes. If the
 * scanner is in doubt, it reports the argument as unsafe. It also scans each batch file to which
 * this file may pass its arguments. */
#include "win/batch_file.h"

#include "win/error.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { MAX_SIZE = 256 * 1024, MAX_FILES = 32 };

/* The batch files that may receive the arguments. cmd.exe only supports paths below MAX_PATH. */
typedef struct file_list {
    size_t count;
    WCHAR paths[MAX_FILES][MAX_PATH];
} file_list;

/* The scanner's state within one line. */
typedef struct parser {
    const char *at;
    const char *word;       /* the start of the current word */
    const char *callee;     /* the batch file that the command names, or NULL */
    const char *callee_end; /* the end of that name */
    bool in_quotes;
    bool escaped;     /* the previous character was a caret that escapes the next */
    bool is_indirect; /* the command is CALL, SET or FOR */
    bool is_set;      /* the command is SET */
    bool uses_argument, has_delayed_expansion;
} parser;

static bool is_in(char character, const char *set)
{
    return character && strchr(set, character);
}

static bool begins_with(const char *text, const char *word, const char *followers)
{
    return _strnicmp(text, word, strlen(word)) == 0 && is_in(text[strlen(word)], followers);
}

static bool begins_indirect_command(const char *text)
{
    static const char ends[] = " \t,;=:/\"%^";
    return begins_with(text, "call", ends) || begins_with(text, "set", ends) ||
           begins_with(text, "for", ends);
}

/* `text` is what follows a percent sign. If it refers to an argument, or to the batch file itself
 * (%0), this returns a pointer to its "*" or digit. Otherwise it returns NULL. */
static const char *find_parameter(const char *text)
{
    if (*text == '~') {
        text += 1 + strspn(text + 1, "adfnpstxzADFNPSTXZ");
        if (*text == '$') {
            text += strcspn(text, ":\n");
            text += *text == ':';
        }
    }
    return is_in(*text, "*0123456789") ? text : NULL;
}

/* Advances past a percent sign and the parameter or variable that it expands. Returns false if the
 * expansion could change a caret. */
static bool parse_expansion(parser *self)
{
    const char *name = self->at + 1;
    bool is_deferred = *name == '%'; /* a doubled percent sign, which CALL would expand */
    const char *parameter = find_parameter(name + is_deferred);
    bool escaped = self->escaped;
    self->escaped = false;
    if (!parameter) {
        const char *end = name + strcspn(name, "%\n");
        self->at = *end == '%' ? end + 1 : name;
        return true;
    }
    self->at = parameter + 1;
    if (*parameter == '0')
        return true;
    self->uses_argument = true;
    bool loses_quotes = *name == '~';
    return !is_deferred && !self->is_indirect && !escaped && self->in_quotes == loses_quotes;
}

static void parse_character(parser *self)
{
    const char *at = self->at++;
    bool is_syntax = !self->in_quotes && !self->escaped;
    self->has_delayed_expansion |= *at == '!';
    self->is_indirect |= at == self->word && begins_indirect_command(at);
    self->is_set |= at == self->word && begins_with(at, "set", " \t");
    if (begins_with(at, ".cmd", "\" \t") || begins_with(at, ".bat", "\" \t")) {
        self->callee = self->word;
        self->callee_end = at + strlen(".cmd");
    }
    bool is_redirection = at > self->word && is_in(at[-1], "<>"); /* as in 2>&1 */
    if (is_syntax && is_in(*at, "&|") && !is_redirection)
        self->is_indirect = self->is_set = false;
    /* A new word starts after any of these characters. \xBF is the last byte of a byte order
     * mark. */
    if (!self->in_quotes && is_in(*at, " \t\n,;=@(&|\xBF"))
        self->word = self->at;
    self->in_quotes ^= *at == '"' && !self->escaped;
    self->escaped = is_syntax && *at == '^';
}

static const char script_directory[] = "%~dp0";

static bool starts_with_script_directory(const char *name)
{
    return _strnicmp(name, script_directory, strlen(script_directory)) == 0;
}

static bool is_full_path(const char *name)
{
    return name[0] && name[1] == ':' && name[2] == '\\';
}

/* Adds a batch file to `files`, unless it is already there. Its name is the text from `name` to
 * `end` in the batch file `from`, with `extension` appended. Returns false if the name depends on a
 * variable, a search or a code page, if the name is too long, or if the list is full. */
static bool add_file(file_list *files, const WCHAR *from, const char *name, const char *end,
                     const WCHAR *extension)
{
    WCHAR path[MAX_PATH];
    size_t length = 0;
    name += *name == '"';
    if (starts_with_script_directory(name)) {
        name += strlen(script_directory);
        for (size_t i = 0; from[i]; i++)
            length = from[i] == L'\\' ? i + 1 : length;
        wmemcpy(path, from, length);
    } else if (!is_full_path(name)) {
        return false;
    }
    for (; name < end; name++) {
        if (length + wcslen(extension) + 1 >= MAX_PATH || (unsigned char)*name >= 0x80 ||
            is_in(*name, "%^"))
            return false;
        path[length] = (WCHAR)*name;
        length += *name != '"';
    }
    if (length + wcslen(extension) >= MAX_PATH)
        return false;
    wcscpy(path + length, extension);
    for (size_t i = 0; i < files->count; i++) {
        if (wcscmp(files->paths[i], path) == 0)
            return true;
    }
    if (files->count == MAX_FILES)
        return false;
    wcscpy(files->paths[files->count++], path);
    return true;
}

/* Called at the end of each word. A batch file can also be run by a path without an extension, or
 * through a variable that is set to its path, so this adds such files to `files`. Returns false if
 * such a file cannot be added, and so cannot be checked. */
static bool add_indirect_files(file_list *files, const WCHAR *from, const parser *self)
{
    const char *name = self->word + (*self->word == '"');
    const char *end = self->at - (self->at > name && self->at[-1] == '"');
    const char *equals = self->is_set ? memchr(name, '=', (size_t)(end - name)) : NULL;
    name = equals ? equals + 1 : name;
    const char *extension = end;
    while (extension > name && !is_in(extension[-1], ".\\"))
        extension--;
    if (extension > name && extension[-1] == '.') {
        bool is_script = end - extension == 3 &&
                         (!_strnicmp(extension, "cmd", 3) || !_strnicmp(extension, "bat", 3));
        return !self->is_set || !is_script || add_file(files, from, name, end, L"");
    }
    if (!starts_with_script_directory(name) && !is_full_path(name))
        return true;
    return memchr(name + 1, '%', (size_t)(end - name - 1)) ||
           (add_file(files, from, name, end, L".cmd") && add_file(files, from, name, end, L".bat"));
}

static bool keeps_carets(file_list *files, const WCHAR *path, const char *text)
{
    for (parser self = {text, text}; *self.at;) {
        bool ends_word = !self.in_quotes && self.at > self.word && is_in(*self.at, " \t\r\n&|)<>");
        if (ends_word && !add_indirect_files(files, path, &self))
            return false;
        if (*self.at == '\r')
            self.at++;
        else if (*self.at == '\n' && !self.escaped)
            self = (parser){self.at + 1, self.at + 1};
        else if (*self.at != '%')
            parse_character(&self);
        else if (!parse_expansion(&self))
            return false;
        if (!self.uses_argument)
            continue;
        if (self.has_delayed_expansion ||
            (self.callee && !add_file(files, path, self.callee, self.callee_end, L"")))
            return false;
        self.callee = NULL;
    }
    return true;
}

/* Reads up to MAX_SIZE + 1 bytes. The extra byte lets the caller detect a file that is too long. */
static DWORD load(const WCHAR *path, char *text, DWORD *size)
{
    HANDLE file =
        CreateFileW(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                    NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return GetLastError();
    DWORD error = pier__error_unless(ReadFile(file, text, MAX_SIZE + 1, size, NULL));
    CloseHandle(file);
    return error;
}

/* A missing file counts as safe, because a wrapper script may try several files, and because
 * add_indirect_files() guesses some names. */
static pier_status check_file(pier__caller *caller, file_list *files, const WCHAR *path)
{
    char *text = calloc(MAX_SIZE + 2, 1);
    if (!text)
        return PIER_NO_MEMORY;
    DWORD size = 0;
    DWORD error = load(path, text, &size);
    pier_status status = error ? pier__status_of(error) : PIER_OK;
    if (status == PIER_NOT_FOUND || status == PIER_BAD_NAME)
        status = PIER_OK;
    else if (error)
        status = pier__is_shortage_error(error) ? pier__call_result(caller, error)
                                                : PIER_UNSAFE_ARGUMENT;
    if (!error && (size > MAX_SIZE || strlen(text) != size || !keeps_carets(files, path, text)))
        status = PIER_UNSAFE_ARGUMENT;
    free(text);
    return status;
}

pier_status pier__batch_check_carets(pier__caller *caller, const WCHAR *path)
{
    file_list files = {1};
    if (wcslen(path) >= MAX_PATH)
        return PIER_UNSAFE_ARGUMENT;
    wmemcpy(files.paths[0], path, wcslen(path));
    pier_status status = PIER_OK;
    for (size_t i = 0; status == PIER_OK && i < files.count; i++)
        status = check_file(caller, &files, files.paths[i]);
    return status;
}
