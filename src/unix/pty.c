/* Pseudo-terminals for child processes: the POSIX pier__pty_calls. Both endpoints of a pier__pty
 * have the master. Its `state` says whether the input was last ended in raw mode. */
#include "unix/pty.h"

#include "unix/descriptor.h"
#include "unix/error.h"
#include "unix/process_lock.h"
#include "unix/reaper.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>

/* One byte of the terminal's buffer must remain for the line's end. Linux has a larger buffer than
 * its MAX_CANON says. */
#ifdef __linux__
enum { MAX_LINE = 4095 };
#else
enum { MAX_LINE = MAX_CANON - 1 };
#endif

static int master_of(pier__pty *pty)
{
    return pier__descriptor_of(&pty->input)->fd;
}

static int open_slave(int master, int flags)
{
    char name[64];
    return ptsname_r(master, name, sizeof name) == 0
               ? openat(AT_FDCWD, name, flags | O_NOCTTY | O_CLOEXEC)
               : -1;
}

static int set_size(int fd, pier__terminal_size size)
{
    return ioctl(fd, TIOCSWINSZ, &(struct winsize){.ws_row = size.rows, .ws_col = size.columns});
}

/* Makes the erase key remove a whole character of UTF-8, where the system can. */
static int use_utf8(int slave)
{
    struct termios modes;
    if (tcgetattr(slave, &modes) != 0)
        return -1;
#ifdef IUTF8
    modes.c_iflag |= IUTF8;
#endif
    return tcsetattr(slave, TCSANOW, &modes);
}

static int prepare_slave(int master, pier__terminal_size size)
{
    if (grantpt(master) != 0 || unlockpt(master) != 0)
        return -1;
    int slave;
    do
        slave = open_slave(master, O_RDWR);
    while (slave < 0 && errno == EINTR);
    if (slave < 0 || (set_size(slave, size) == 0 && use_utf8(slave) == 0))
        return slave;
    int error = errno;
    close(slave);
    return pier__fail_with(error);
}

int pier__pty_open(int ends[2], const void *size)
{
    ends[1] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    ends[0] = ends[1] < 0 ? -1 : prepare_slave(ends[1], *(const pier__terminal_size *)size);
    if (ends[0] >= 0)
        return 0;
    int error = errno;
    pier__close_if_open(ends[1]);
    if (error == ENOSPC || error == EAGAIN) /* all of the system's terminals are in use */
        return pier__fail_with(ENFILE);
    return pier__fail_with(error == ENOENT || error == ENODEV ? ENOSYS : error);
}

/* Returns the result of `use`, or false if the slave cannot be opened. If the slave stayed open,
 * here or in the child of a fork(), the output would never end. */
static bool with_slave(pier__pty *pty, bool (*use)(int slave))
{
    pier__process_lock();
    int slave = open_slave(master_of(pty), O_RDONLY | O_NONBLOCK);
    bool result = slave >= 0 && use(slave);
    pier__close_if_open(slave);
    pier__process_unlock();
    return result;
}

static bool has_no_input(int fd)
{
    return pier__ready_events(fd, POLLIN) == 0;
}

/* While the terminal edits lines, the end-of-file key passes on the line so far, and an empty line
 * is the end. In raw mode the key is an ordinary byte, which a line editor takes for the end. It is
 * typed only once in that mode, because another program may take it for data. */
static size_t keys_for(pier__pty *pty, pier__key_purpose purpose, char keys[PIER__MAX_KEYS])
{
    struct termios modes;
    if (tcgetattr(master_of(pty), &modes) != 0 || modes.c_cc[VEOF] == _POSIX_VDISABLE)
        return 0;
    keys[0] = (char)modes.c_cc[VEOF];
    bool is_raw = !(modes.c_lflag & ICANON);
    if (purpose == PIER__PASS_LINE || purpose == PIER__END_LINE)
        return !is_raw;
    pty->state = pty->state && is_raw;
    if (purpose == PIER__REPEAT_END && (pty->state || !with_slave(pty, has_no_input)))
        return 0;
    pty->state = is_raw;
    return 1;
}

static pier_status resize(pier__caller *caller, pier__pty *pty, pier__terminal_size size)
{
    return pier__checked(caller, set_size(master_of(pty), size));
}

static bool has_exited(pier__pty *pty)
{
    return pier__peek_at_child((pid_t)pty->child_id) != PIER__RUNNING;
}

static bool is_output_empty(pier__pty *pty)
{
    return has_no_input(master_of(pty));
}

/* On Linux, the output so far can still be read. Other systems would hold it back, but they have
 * already taken the terminal from the descendants. */
#ifdef __linux__
static bool suspend_writes(int slave)
{
    return ioctl(slave, TCXONC, TCOOFF) == 0;
}

static void stop_output(pier__pty *pty)
{
    with_slave(pty, suspend_writes);
}
#else
static void stop_output(pier__pty *pty)
{
    (void)pty;
}
#endif

const pier__pty_calls pier__unix_ptys = {
    .max_line = MAX_LINE,
    .repeats_end = true,
    .keys_for = keys_for,
    .resize = resize,
    .has_exited = has_exited,
    .is_output_empty = is_output_empty,
    .stop_output = stop_output,
};
