/** @file
 * The version of the headers and of the library. An application that was written for one release,
 * or linked with it, works with every later release. */
#ifndef PIER_VERSION_H
#define PIER_VERSION_H

#include <pier/base.h>

PIER_BEGIN_DECLS

#define PIER_VERSION_MAJOR 1      /**< The major version of these headers. */
#define PIER_VERSION_MINOR 0      /**< The minor version. A release that adds features raises it. */
#define PIER_VERSION_PATCH 0      /**< The patch version. A release with only fixes raises it. */
#define PIER_VERSION_TEXT "1.0.0" /**< The version of these headers as "major.minor.patch". */

/** Combines the three parts of a version into one number for comparisons. The macro can be used in
 * `#if`. */
#define PIER_VERSION_OF(major, minor, patch) (1000000 * (major) + 1000 * (minor) + (patch))

/** The version of these headers, in the format of PIER_VERSION_OF(). */
#define PIER_VERSION PIER_VERSION_OF(PIER_VERSION_MAJOR, PIER_VERSION_MINOR, PIER_VERSION_PATCH)

/** Returns the version of the library that is running, in the format of PIER_VERSION_OF().
 *
 * Any thread may call this function. */
PIER_API uint32_t pier_version(void);

/** Returns the version of the library that is running, in the format of PIER_VERSION_TEXT.
 *
 * The string is static. Any thread may call this function. */
PIER_API const char *pier_version_text(void);

PIER_END_DECLS

#endif
