/* Fuzzes the quoting of Windows command lines. A command line must split into the arguments that it
 * was built from, by the rules of the C runtime. For a batch file the rules are those of cmd.exe,
 * which must find no special syntax in the line. A caret is special unless it is in quotes. */
#include "win32.h"

#include "fuzz.h"
#include "win/command.h"

enum { MAX_WORDS = 8, MAX_UNITS = 32768 };

typedef struct word {
    size_t length;
    WCHAR units[MAX_UNITS];
} word;

static word next;

static void add(WCHAR unit, size_t times)
{
    while (times-- > 0)
        next.units[next.length++] = unit;
}

static void expect_word(const char *expected)
{
    char *text = pier__narrow(next.units, next.length);
    REQUIRE(text && strcmp(text, expected) == 0);
    free(text);
    next.length = 0;
}

static bool is_blank(WCHAR unit)
{
    return unit == L' ' || unit == L'\t';
}

/* Reads a word in which quotes only group. The runtime reads its first word so, and cmd.exe reads
 * every word so. */
static const WCHAR *read_plain_word(const WCHAR *line, const WCHAR *separators)
{
    bool is_quoted = false;
    for (; *line && (is_quoted || !wcschr(separators, *line)); line++) {
        is_quoted ^= *line == L'"';
        add(*line, *line != L'"');
    }
    REQUIRE(!is_quoted);
    return line;
}

/* Microsoft's "Parsing C command-line arguments". */
static const WCHAR *read_argument(const WCHAR *line)
{
    REQUIRE(is_blank(*line));
    while (is_blank(*line))
        line++;
    REQUIRE(*line);
    for (bool is_quoted = false; *line && (is_quoted || !is_blank(*line));) {
        size_t backslashes = wcsspn(line, L"\\");
        if (line[backslashes] == L'"') {
            add(L'\\', backslashes / 2);
            add(L'"', backslashes % 2);
            is_quoted ^= backslashes % 2 == 0;
            line += backslashes + 1;
            /* Runtimes disagree about a quote that follows a closing one. */
            REQUIRE(is_quoted || *line != L'"');
        } else {
            REQUIRE(is_quoted || (*line != L'*' && *line != L'?'));
            add(*line++, 1);
        }
    }
    return line;
}

static void check_for_runtime(const WCHAR *line, char *const *arguments)
{
    for (; *arguments; arguments++) {
        line = read_argument(line);
        expect_word(*arguments);
    }
    REQUIRE(!*line);
}

static void check_for_batch_file(WCHAR *line, char *const *arguments)
{
    static const WCHAR start[] = L"cmd.exe /d /e:on /v:off /s /c \"";
    static const WCHAR separators[] = L" \t,;=^\xA0\x3000";
    REQUIRE(wcsncmp(line, start, wcslen(start)) == 0 && line[wcslen(line) - 1] == L'"');
    line[wcslen(line) - 1] = L'\0';
    REQUIRE(!wcschr(line, L'%'));
    const WCHAR *rest = read_plain_word(line + wcslen(start), L" \t,;=&|<>^()");
    next.length = 0;
    REQUIRE(!wcspbrk(rest, L"!&|<>\r\n"));
    check_for_runtime(rest, arguments); /* for a program that the file passes them on to */
    for (; *arguments; arguments++) {
        REQUIRE(*rest == L' ');
        rest = read_plain_word(rest + 1, separators);
        expect_word(*arguments);
    }
    REQUIRE(!*rest);
}

static bool names_batch_file(const WCHAR *path)
{
    const WCHAR *dot = NULL;
    for (; *path; path++)
        dot = *path == L'.' && path[wcsspn(path, L". ")] ? path : dot;
    return dot && (!wcsncasecmp(dot, L".bat", 4) || !wcsncasecmp(dot, L".cmd", 4)) &&
           !dot[4 + wcsspn(dot + 4, L". ")];
}

static bool are_valid(char *const *words)
{
    size_t length;
    while (*words && !pier__widen_into(next.units, MAX_UNITS, *words, strlen(*words), &length))
        words++;
    return !*words;
}

static void check_program(const WCHAR *program, const pier__path *given)
{
    static pier__path again;
    char *text = pier__narrow(program, wcslen(program));
    REQUIRE(text && pier__path_absolute(&again, text) == 0);
    REQUIRE(wcscasecmp(again.text, given->text) == 0);
    free(text);
}

static void check(const char *program, char **arguments)
{
    static pier__path path;
    pier__command command = {.program = program, .arguments = arguments};
    command.environment = (char *[]){NULL};
    pier__wide_command wide = {0};
    pier_status status = pier__command_widen(&(pier__caller){0}, &command, &wide);
    bool has_path = pier__path_absolute(&path, program) == 0;
    if (status == PIER_OK && names_batch_file(path.text)) {
        REQUIRE(wcscmp(wide.program, L"C:\\system\\cmd.exe") == 0);
        for (char **each = arguments + 1; *each; each++)
            REQUIRE(!strchr(*each, '^') || !wcsstr(path.text, CHANGES_CARETS));
        check_for_batch_file(wide.line, arguments + 1);
    } else if (status == PIER_OK) {
        check_program(wide.program, &path);
        const WCHAR *rest = read_plain_word(wide.line, L" \t");
        expect_word(arguments[0]);
        check_for_runtime(rest, arguments + 1);
    } else if (has_path && are_valid(arguments)) {
        REQUIRE(names_batch_file(path.text) ? status == PIER_UNSAFE_ARGUMENT
                                            : status == PIER_INVALID && strchr(arguments[0], '"'));
    }
    pier__command_free(&wide);
}

/* The program and its arguments, with a zero byte between each two. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input rest = {data, size};
    char *words[MAX_WORDS + 1] = {0};
    for (size_t i = 0; i < MAX_WORDS && (i < 2 || rest.size > 0); i++)
        words[i] = take_text(&rest);
    check(words[0], words + 1);
    check("script.bat", words);
    check("calls.bat", words);
    check("program.exe", words);
    for (size_t i = 0; i < MAX_WORDS; i++)
        free(words[i]);
    return 0;
}
