/* Building and parsing the control messages (cmsg, ancillary data) of sendmsg() and recvmsg(). */
#ifndef PIER_UNIX_ANCILLARY_H
#define PIER_UNIX_ANCILLARY_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>

/* Appends a control message after the first `msg_controllen` bytes of `msg_control`, and increases
 * `msg_controllen`. The buffer must have room for the message. */
static inline void pier__cmsg_add(struct msghdr *message, int level, int type, const void *data,
                                  uint16_t size)
{
    struct cmsghdr *header =
        memset((char *)message->msg_control + message->msg_controllen, 0, CMSG_SPACE(size));
    message->msg_controllen += (socklen_t)CMSG_SPACE(size);
    header->cmsg_level = level;
    header->cmsg_type = type;
    header->cmsg_len = (socklen_t)CMSG_LEN(size);
    memcpy(CMSG_DATA(header), data, size);
}

/* Returns the first control message with this level and type, or NULL. */
static inline struct cmsghdr *pier__cmsg_find(struct msghdr *message, int level, int type)
{
    struct cmsghdr *header = CMSG_FIRSTHDR(message);
    while (header && (header->cmsg_level != level || header->cmsg_type != type))
        header = CMSG_NXTHDR(message, header);
    return header;
}

/* Copies the first `size` bytes of the first control message with this level and type. Returns
 * false if there is no such message, or if the message is shorter. */
static inline bool pier__cmsg_read(struct msghdr *message, int level, int type, void *into,
                                   size_t size)
{
    struct cmsghdr *header = pier__cmsg_find(message, level, type);
    if (!header || header->cmsg_len < CMSG_LEN(size))
        return false;
    memcpy(into, CMSG_DATA(header), size);
    return true;
}

#endif
