/* Finds a child's program by searching PATH, and builds the child's environment. */
#include "process/command.h"

#include "backend/stat_helpers.h"
#include "base/path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct variable {
    char *text;
    ptrdiff_t priority; /* if two variables have the same name, the higher priority wins */
    const pier__process_calls *system;
} variable;

/* Returns the length of the name in "NAME=value". A name may begin with "=", as do the variables in
 * which Windows stores the current directory of each drive. */
static size_t name_length(const char *text)
{
    return *text ? 1 + strcspn(text + 1, "=") : 0;
}

static bool has_value(const char *text)
{
    return text[name_length(text)] != '\0';
}

static int compare_names(const pier__process_calls *system, const char *one, const char *other)
{
    size_t one_size = name_length(one);
    size_t other_size = name_length(other);
    if (system->compare_names)
        return system->compare_names(one, one_size, other, other_size);
    int order = memcmp(one, other, one_size < other_size ? one_size : other_size);
    return order ? order : (one_size > other_size) - (one_size < other_size);
}

static int compare_variables(const void *first, const void *second)
{
    const variable *one = first;
    const variable *other = second;
    int order = compare_names(one->system, one->text, other->text);
    return order ? order : (one->priority > other->priority) - (one->priority < other->priority);
}

static bool is_essential(const pier__process_calls *system, const char *text)
{
    return system->essential_variable &&
           compare_names(system, text, system->essential_variable) == 0;
}

char **pier__make_environment(const pier__process_calls *system, char *inherited, bool clear,
                              char *pwd, char **changes)
{
    size_t capacity = 2;
    for (const char *text = inherited; *text; text += strlen(text) + 1)
        capacity++;
    for (char **change = changes; *change; change++)
        capacity++;
    variable *all = calloc(capacity, sizeof *all);
    char **environment = all ? calloc(capacity, sizeof *environment) : NULL;
    if (!environment) {
        free(all);
        return NULL;
    }

    size_t count = 0;
    /* If an inherited name occurs twice, the first occurrence wins, because getenv() and setenv()
     * use the first. */
    for (char *text = inherited; *text; text += strlen(text) + 1) {
        all[count] = (variable){text, -1 - (ptrdiff_t)count, system};
        count += has_value(text) && (!clear || is_essential(system, text));
    }
    if (pwd)
        all[count++] = (variable){pwd, 0, system};
    for (; *changes; changes++, count++)
        all[count] = (variable){*changes, 1 + (ptrdiff_t)count, system};
    qsort(all, count, sizeof *all, compare_variables);

    for (size_t i = 0, kept = 0; i < count; i++) {
        bool is_last = i + 1 == count || compare_names(system, all[i].text, all[i + 1].text) != 0;
        if (is_last && has_value(all[i].text))
            environment[kept++] = all[i].text;
    }
    free(all);
    return environment;
}

/* Returns the value of an inherited variable, or NULL if the variable is not set. */
static const char *value_of(const pier__process_calls *system, const char *inherited,
                            const char *name)
{
    for (const char *text = inherited; *text; text += strlen(text) + 1) {
        if (has_value(text) && compare_names(system, text, name) == 0)
            return text + name_length(text) + 1;
    }
    return NULL;
}

const char *pier__search_path(const pier__process_calls *system, const char *inherited,
                              char *const *environment)
{
    const char *value = environment ? NULL : value_of(system, inherited, "PATH");
    for (; environment && *environment && !value; environment++) {
        if (compare_names(system, *environment, "PATH") == 0)
            value = *environment + name_length(*environment) + 1;
    }
    return value ? value : system->default_search_path;
}

/* Resolves `path`. If the path cannot be resolved, sets `*real` to NULL. Only a lack of memory or
 * of file descriptors is returned as a failure. */
static pier_status try_real_path(const pier__caller *caller, const char *path, char **real)
{
    pier__caller scratch_caller = *caller;
    pier_status status = pier__fs(caller)->real_path(&scratch_caller, path, real);
    if (status != PIER_OK)
        *real = NULL;
    return pier__is_shortage(status) ? status : PIER_OK;
}

/* As in a shell, a PWD that refers to the right directory keeps its spelling, including its
 * symbolic links. If the directory no longer has a path, PWD is unset. */
pier_status pier__correct_pwd(pier__caller *caller, const char *directory, const char *inherited,
                              char **change)
{
    const char *pwd = value_of(pier__system_of(caller)->processes, inherited, "PWD");
    if (!pwd)
        return PIER_OK;
    char *real = NULL;
    char *claimed = NULL;
    pier_status status = try_real_path(caller, directory ? directory : ".", &real);
    if (real && pier__fs(caller)->syntax.root_length(pwd))
        status = try_real_path(caller, pwd, &claimed);
    if (status == PIER_OK && !(claimed && strcmp(claimed, real) == 0)) {
        *change = pier__concatenate("PWD", real ? "=" : "", real ? real : "");
        status = *change ? PIER_OK : PIER_NO_MEMORY;
    }
    free(claimed);
    free(real);
    return status;
}

typedef struct search {
    pier__caller *caller;
    /* The child's working directory. It is NULL if no path to that directory is valid in both this
     * process and the child. */
    const char *base;
    void (*visit)(struct search *self, const char *stem, const char *extension);
    char *found;
    pier_status failure;
    char *list; /* for add_to_list() */
    size_t list_size;
} search;

static void add_to_list(search *self, const char *stem, const char *extension)
{
    size_t size = strlen(stem) + strlen(extension) + 1;
    char *list = realloc(self->list, self->list_size + size + 1);
    if (!list) {
        self->failure = PIER_NO_MEMORY;
        return;
    }
    snprintf(list + self->list_size, size, "%s%s", stem, extension);
    self->list = list;
    self->list_size += size;
    list[self->list_size] = '\0';
}

/* Checks whether one file is an executable program. A lack of memory or of file descriptors ends
 * the search, because skipping a program for that reason could start a different program. */
static void try_file(search *self, const char *stem, const char *extension)
{
    const pier__fs_calls *fs = pier__fs(self->caller);
    char *path = pier__concatenate(stem, extension, "");
    pier_stat stat;
    pier_status status =
        path ? fs->stat(self->caller, (pier__path_at){path, true}, &stat) : PIER_NO_MEMORY;
    if (status == PIER_OK && stat.type == PIER_TYPE_FILE) {
        status = fs->access(self->caller, path, PIER_MAY_EXECUTE);
        if (status == PIER_OK) {
            self->found = path;
            return;
        }
        self->failure = PIER_DENIED;
    }
    if (pier__is_shortage(status))
        self->failure = status;
    free(path);
}

static bool should_continue(const search *self)
{
    return !self->found && !pier__is_shortage(self->failure);
}

/* Tries a path with each of the system's program extensions. On a system that has such extensions,
 * a file without an extension is not a program, and must not hide a file that is a program. */
static void try_path(search *self, const char *path)
{
    const pier__fs_calls *fs = pier__fs(self->caller);
    const char *const *endings = pier__system_of(self->caller)->processes->program_extensions;
    if (path && !self->base && !fs->syntax.root_length(path))
        return;
    char *stem =
        path ? pier__path_join(&fs->syntax, fs->syntax.root_length(path) ? "" : self->base, path)
             : NULL;
    if (!stem) {
        self->failure = PIER_NO_MEMORY;
        return;
    }
    if (!*endings || strchr(stem + pier__path_name_start(&fs->syntax, stem, strlen(stem)), '.'))
        self->visit(self, stem, "");
    for (; *endings && should_continue(self); endings++)
        self->visit(self, stem, *endings);
    free(stem);
}

/* Tries each directory in PATH. An empty entry is skipped. It would mean the current directory, but
 * it is usually just a stray separator. */
static void try_search_path(search *self, const char *name, const char *search_path)
{
    const pier__process_calls *system = pier__system_of(self->caller)->processes;
    char *entries = pier__concatenate(search_path, system->search_separator, "");
    if (!entries)
        self->failure = PIER_NO_MEMORY;
    for (char *entry = entries, *end;
         should_continue(self) && (end = strchr(entry, *system->search_separator));
         entry = end + 1) {
        bool is_quoted = end - entry >= 2 && entry[0] == '"' && end[-1] == '"';
        end[is_quoted ? -1 : 0] = '\0';
        if (!entry[is_quoted])
            continue;
        char *path = pier__path_join(&pier__fs(self->caller)->syntax, entry + is_quoted, name);
        try_path(self, path);
        free(path);
    }
    free(entries);
}

static void try_name(search *self, const char *name, const char *search_path)
{
    const pier__fs_calls *fs = pier__fs(self->caller);
    if (strpbrk(name, fs->syntax.separators) || fs->syntax.root_length(name))
        try_path(self, name);
    else if (*name)
        try_search_path(self, name, search_path);
}

/* Finds the `base` of a search, which is normally the real path of the child's directory. But a
 * process can work in a directory that has been deleted, or that is inside a directory that the
 * process may not search. Only relative paths reach such a directory. */
static pier_status find_base(pier__caller *caller, const char *directory, char **base)
{
    pier_status status = pier__fs(caller)->real_path(caller, directory ? directory : ".", base);
    if (status == PIER_OK)
        status = pier__fs_check_directory(caller, *base);
    if (status == PIER_OK || pier__is_shortage(status))
        return status;
    free(*base);
    *base = NULL;
    if (directory) {
        pier_status second = pier__fs_check_directory(caller, directory);
        return second == PIER_NOT_DIRECTORY ? status : second;
    }
    *base = pier__concatenate(".", "", "");
    return *base ? PIER_OK : PIER_NO_MEMORY;
}

pier_status pier__find_program(pier__caller *caller, const char *name, const char *directory,
                               const char *search_path, char **path)
{
    char *base = NULL;
    pier_status status = find_base(caller, directory, &base);
    if (status == PIER_OK) {
        search self = {caller, base, try_file, .failure = PIER_NO_PROGRAM};
        try_name(&self, name, search_path);
        *path = self.found;
        status = self.found ? PIER_OK : self.failure;
        caller->os_error = 0;
    }
    free(base);
    return status;
}

pier_status pier__list_program_paths(pier__caller *caller, const char *name,
                                     const char *search_path, char **paths)
{
    search self = {caller, ".", add_to_list, .failure = PIER_NO_PROGRAM};
    try_name(&self, name, search_path);
    *paths = self.list;
    return self.list && should_continue(&self) ? PIER_OK : self.failure;
}
