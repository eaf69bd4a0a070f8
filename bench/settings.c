/* Reads the settings and commands that the benchmark driver sends to a program. */
#include "settings.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

static char **arguments;

void take_settings(char **argv)
{
    arguments = argv;
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* exit if the driver is killed */
}

const char *text_setting(const char *name)
{
    size_t length = strlen(name);
    for (char **argument = arguments; *argument; argument++) {
        if (strncmp(*argument, name, length) == 0 && (*argument)[length] == '=')
            return *argument + length + 1;
    }
    return NULL;
}

size_t setting(const char *name)
{
    const char *text = text_setting(name);
    return text ? strtoul(text, NULL, 10) : 0;
}

const char *next_command(void)
{
    static char line[64];
    return fgets(line, sizeof line, stdin);
}
