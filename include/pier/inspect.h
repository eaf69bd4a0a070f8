/** @file
 * Diagnostics. pier itself never prints: these functions give the application the text.
 *
 * Everything in this header is available since version 1.1. */
#ifndef PIER_INSPECT_H
#define PIER_INSPECT_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** A size in bytes that is enough for every line that this header's functions format, including
 * the terminator. */
#define PIER_LINE_SIZE 768

/** Formats the status of a result, with the OS's own message, as one line of UTF-8.
 *
 *     char line[PIER_LINE_SIZE];
 *     fprintf(stderr, "cannot connect: %s\n", pier_format_result(result, line, sizeof line));
 *
 * An example of a line is "connection refused (errno 111: Connection refused)". The code of a TLS
 * failure or of a layer is given as a number, without a message. The wording is for people, and may
 * change in any release.
 *
 * Any thread may call this function. It changes neither errno nor the last error of Windows. It
 * follows none of the pointers in the result, so the result may be a copy that has outlived its
 * loop, or one that the application has filled with only `status` and `os_error`.
 *
 * @param result  The result. If it is NULL, the line says so.
 * @param into  Receives the line, which has no line break and is always terminated. If the line is
 *     too long, it is cut between two characters. Nothing is written if `into` is NULL or `size` is
 *     0.
 * @param size  The size of `into` in bytes. PIER_LINE_SIZE is always enough.
 * @return `into`. */
PIER_API char *pier_format_result(const pier_result *result, char *into, size_t size);

PIER_END_DECLS

#endif
