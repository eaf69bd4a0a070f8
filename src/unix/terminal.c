/* Terminals (TTYs): identifying the device, reading its size, and setting and restoring its
 * modes. */
#include "unix/terminal.h"

#include "unix/blocking_stream.h"
#include "unix/error.h"
#include "unix/process_lock.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

/* Raw mode changes these flags, VMIN and VTIME. It does not change output processing. */
static const tcflag_t input_flags =
    IGNBRK | BRKINT | PARMRK | ISTRIP | INLCR | IGNCR | ICRNL | IXON;
static const tcflag_t local_flags = ECHO | ECHONL | ICANON | ISIG | IEXTEN;
static const tcflag_t control_flags = CSIZE | PARENB;

typedef struct settings {
    tcflag_t input, local, control;
    cc_t vmin, vtime;
    bool was_background; /* the process was a background job when the mode was set */
} settings;
static_assert(sizeof(settings) <= sizeof((pier__terminal_settings){0}.opaque),
              "settings fit a mode");

static const settings raw_settings = {.control = CS8, .vmin = 1};

static int fd_of(pier__large_endpoint *stream)
{
    return pier__descriptor_of(&stream->endpoint)->fd;
}

/* A pseudo-terminal's master reports the session of its slave, so the result may be true for a
 * master too. */
static bool is_controlling(int fd)
{
    pid_t session = tcgetsid(fd);
    return session > 0 && session == getsid(0);
}

/* If the foreground job has exited, it no longer needs its mode, so this process does not count as
 * being in the background. */
static bool is_in_background(int fd)
{
    pid_t foreground = tcgetpgrp(fd);
    return is_controlling(fd) && foreground > 0 && foreground != getpgrp() &&
           (kill(-foreground, 0) == 0 || errno != ESRCH);
}

/* Returns whether `name` is the slave of a pseudo-terminal. The first prefix is for Linux and
 * FreeBSD, and the second is for macOS. */
static bool is_slave(const char *name)
{
    return strncmp(name, "/dev/pts/", 9) == 0 || strncmp(name, "/dev/ttys", 9) == 0;
}

/* Only the controlling terminal and pseudo-terminal slaves are reopened. A master has no name by
 * which to open it, and opening a serial port raises DTR. The controlling terminal can be opened
 * through /dev/tty even if another user owns it, as happens after su. */
int pier__terminal_reopen(int fd)
{
    char name[64];
    if (ptsname_r(fd, name, sizeof name) == 0)
        return -1;
    int flags = (fcntl(fd, F_GETFL) & O_ACCMODE) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    if (is_controlling(fd))
        return openat(AT_FDCWD, "/dev/tty", flags);
    return ttyname_r(fd, name, sizeof name) == 0 && is_slave(name) ? openat(AT_FDCWD, name, flags)
                                                                   : -1;
}

static pier_status get_size(pier__caller *caller, pier__large_endpoint *stream, uint32_t *columns,
                            uint32_t *rows)
{
    struct winsize size;
    if (pier__blocking_stream_of(stream)->kind != PIER__BLOCKS_ON_TERMINAL)
        return PIER_NOT_A_TERMINAL;
    if (ioctl(fd_of(stream), TIOCGWINSZ, &size) != 0)
        return pier__failure(caller);
    *columns = size.ws_col;
    *rows = size.ws_row;
    return PIER_OK;
}

/* Every container numbers its pseudo-terminals from 0 on its own file system, so the file system is
 * part of a terminal's identity. But /dev/tty and /dev/ptmx lead to the terminals in /dev/pts, so
 * /dev and /dev/pts both count as file system 0. */
static bool find_file_system(const struct stat *node, uint64_t *file_system)
{
    static const char *const local[] = {"/dev", "/dev/pts"};
    *file_system = (uint64_t)node->st_dev;
    for (size_t i = 0; i < sizeof local / sizeof *local; i++) {
        struct stat info;
        if (stat(local[i], &info) == 0)
            *file_system = info.st_dev == node->st_dev ? 0 : *file_system;
        else if (errno == ENOMEM)
            return false;
    }
    return true;
}

static pier_status identify(pier__caller *caller, pier__large_endpoint *stream, uint64_t *id)
{
    struct stat info;
    uint64_t file_system;
    if (fstat(fd_of(stream), &info) != 0 || !find_file_system(&info, &file_system))
        return pier__failure(caller);
    unsigned device = (unsigned)info.st_rdev;
#ifdef TIOCGDEV
    ioctl(fd_of(stream), TIOCGDEV, &device); /* the real terminal behind /dev/tty or a master */
#endif
    *id = (file_system + 1) << 32 | device;
    return PIER_OK;
}

static pier_status identify_input(pier__caller *caller, pier__large_endpoint *stream, uint64_t *id)
{
    return pier__blocking_stream_of(stream)->reads ? identify(caller, stream, id) : PIER_OK;
}

/* While this process is in the background, the terminal has the foreground job's mode, which pier
 * must not save. tcdrain() is subject to job control and changes nothing, so it stops the process
 * until the process is in the foreground. */
static pier_status await_foreground(pier__caller *caller, pier__large_endpoint *stream)
{
    int fd = fd_of(stream);
    if (!is_in_background(fd))
        return PIER_OK;
    pier_status status = pier__checked(caller, tcdrain(fd));
    return is_in_background(fd) ? status : PIER_OK; /* a SIGCONT handler makes tcdrain() fail */
}

static bool has_forked; /* protected by the process lock */

void pier__terminals_after_fork(void)
{
    has_forked = true;
}

static bool lock(void)
{
    pier__process_lock();
    bool is_first_in_child = has_forked;
    has_forked = false;
    return is_first_in_child;
}

static pier_status apply(pier__caller *caller, int fd, struct termios *modes, settings wanted)
{
    modes->c_iflag = (modes->c_iflag & ~input_flags) | (wanted.input & input_flags);
    modes->c_lflag = (modes->c_lflag & ~local_flags) | (wanted.local & local_flags);
    modes->c_cflag = (modes->c_cflag & ~control_flags) | (wanted.control & control_flags);
    modes->c_cc[VMIN] = wanted.vmin;
    modes->c_cc[VTIME] = wanted.vtime;
    return pier__checked(caller, tcsetattr(fd, TCSANOW, modes));
}

static pier_status make_raw(pier__caller *caller, pier__large_endpoint *stream,
                            pier__terminal_settings *before)
{
    struct termios modes;
    int fd = fd_of(stream);
    if (tcgetattr(fd, &modes) != 0)
        return pier__failure(caller);
    *(settings *)before->opaque = (settings){.input = modes.c_iflag,
                                             .local = modes.c_lflag,
                                             .control = modes.c_cflag,
                                             .vmin = modes.c_cc[VMIN],
                                             .vtime = modes.c_cc[VTIME],
                                             .was_background = is_in_background(fd)};
    before->is_in_mode = !(modes.c_lflag & (ICANON | ISIG));
    before->is_usual = (modes.c_lflag & (ICANON | ECHO)) == (ICANON | ECHO);
    return apply(caller, fd, &modes, raw_settings);
}

static tcflag_t restored(tcflag_t present, tcflag_t raw, tcflag_t saved)
{
    tcflag_t changed = present ^ raw;
    return (present & changed) | (saved & ~changed);
}

/* If the process has been moved to the background, the settings belong to the shell and its next
 * job, so they are not restored. */
static bool may_restore(int fd, const pier__terminal_settings *mode)
{
    return ((const settings *)mode->opaque)->was_background || !is_in_background(fd);
}

static pier_status restore_raw(pier__caller *caller, pier__large_endpoint *stream,
                               const pier__terminal_settings *mode)
{
    const settings *saved = (const settings *)mode->opaque;
    struct termios modes;
    int fd = fd_of(stream);
    if (!may_restore(fd, mode))
        return PIER_OK;
    if (tcgetattr(fd, &modes) != 0)
        return pier__failure(caller);
    settings wanted = *saved;
    wanted.input = restored(modes.c_iflag, raw_settings.input, saved->input);
    wanted.local = restored(modes.c_lflag, raw_settings.local, saved->local);
    if ((modes.c_cflag & control_flags) != raw_settings.control)
        wanted.control = modes.c_cflag;
    if (modes.c_cc[VMIN] != raw_settings.vmin || modes.c_cc[VTIME] != raw_settings.vtime) {
        wanted.vmin = modes.c_cc[VMIN];
        wanted.vtime = modes.c_cc[VTIME];
    }
    return apply(caller, fd, &modes, wanted);
}

/* This function also enables output processing, because the raw modes of other programs disable
 * it. */
static pier_status make_cooked(pier__caller *caller, pier__large_endpoint *stream)
{
    struct termios modes;
    int fd = fd_of(stream);
    if (tcgetattr(fd, &modes) != 0)
        return pier__failure(caller);
    if (modes.c_lflag & ICANON || is_in_background(fd))
        return PIER_OK;
    modes.c_iflag |= BRKINT | ICRNL | IXON;
    modes.c_oflag |= OPOST;
    modes.c_lflag |= ECHO | ICANON | ISIG | IEXTEN;
    return pier__checked(caller, tcsetattr(fd, TCSANOW, &modes));
}

/* Sets or clears OPOST, without which the other output flags have no effect. */
static pier_status set_processing(pier__caller *caller, int fd, bool is_on, bool *was_on)
{
    struct termios modes;
    if (tcgetattr(fd, &modes) != 0)
        return pier__failure(caller);
    *was_on = modes.c_oflag & OPOST;
    modes.c_oflag ^= OPOST;
    return *was_on == is_on ? PIER_OK : pier__checked(caller, tcsetattr(fd, TCSANOW, &modes));
}

static pier_status make_binary(pier__caller *caller, pier__large_endpoint *stream,
                               pier__terminal_settings *before)
{
    int fd = fd_of(stream);
    bool was_on = false;
    *(settings *)before->opaque = (settings){.was_background = is_in_background(fd)};
    pier_status status = set_processing(caller, fd, false, &was_on);
    before->is_in_mode = !was_on;
    before->is_usual = was_on;
    return status;
}

static pier_status restore_binary(pier__caller *caller, pier__large_endpoint *stream,
                                  const pier__terminal_settings *mode)
{
    int fd = fd_of(stream);
    bool restores = mode->is_usual && may_restore(fd, mode);
    return restores ? set_processing(caller, fd, true, &(bool){0}) : PIER_OK;
}

static pier_status make_text(pier__caller *caller, pier__large_endpoint *stream)
{
    int fd = fd_of(stream);
    return is_in_background(fd) ? PIER_OK : set_processing(caller, fd, true, &(bool){0});
}

const pier__terminal_calls pier__unix_terminals = {
    .size = get_size,
    .await_foreground = await_foreground,
    .lock = lock,
    .unlock = pier__process_unlock,
    .modes = {[PIER__RAW_MODE] = {identify_input, make_raw, restore_raw, make_cooked},
              [PIER__BINARY_MODE] = {identify, make_binary, restore_binary, make_text}},
};
