/* OS functions that the tests call without going through pier. Each platform implements them in one
 * file, so the tests themselves need no conditionals. A function that returns bool returns false if
 * this platform cannot do the work. Paths are UTF-8, of any length. */
#ifndef TEST_OS_H
#define TEST_OS_H

#include <pier.h>

/* The name of the default back end, and the name of a back end that this platform lacks. */
extern const char *const os_backend;
extern const char *const os_foreign_backend;

/* A device that discards what is written, and a device that is always full (NULL if there is
 * none). */
extern const char *const os_null_device;
const char *os_full_device(void);

/* Returns a text file of more than 8 KiB whose size is reported as 0, or NULL if there is none. */
const char *os_sizeless_file(void);

bool os_is_wine(void);

/* Returns the simulated host that the tests run on, or NULL on a real OS. To the tests, the
 * simulator is one more platform. */
pier_sim_host *os_sim_host(void);

/* Whether data that arrived just before a reset can still be read. */
extern const bool os_keeps_data_after_reset;

/* Whether the OS can report how many bytes a TCP peer has not yet acknowledged. */
extern const bool os_counts_unsent_bytes;

/* Whether a file that was opened with PIER_FILE_UNCHANGING is sent without a copy. */
extern const bool os_sends_files_without_copying;

/* Whether a direct send of a file reports an exact byte count after a cancel. TransmitFile does
 * not. */
bool os_counts_direct_file_sends(void);

/* Until the test ends, a connect to a listener with a full backlog waits. On Windows, pier
 * otherwise makes such a connect fail at once. */
void os_let_connects_hang(void);

/* Whether several listeners can share the connections of a port. */
extern const bool os_spreads_connections;

pier_time os_clock(void);
int64_t os_date(void); /* in nanoseconds since 1970 */
void os_sleep(pier_time duration);
void os_set_backend_variable(const char *value);

typedef struct os_thread os_thread;
os_thread *os_thread_start(void (*main)(void *argument), void *argument);
void os_thread_join(os_thread *thread);

/* These count the descriptors or Windows handles that the process has open, and those that a child
 * would inherit. On Windows, only handles that pier or the test opened count; see handles_win.h. */
size_t os_count_descriptors(void);
size_t os_count_inheritable(void);

/* Returns the resident size of the process, or 0 if that is not known. */
size_t os_resident_bytes(void);

/* The effect of each function below lasts until os_restore_limits(). */
bool os_forbid_new_descriptors(void);
bool os_allow_no_descriptors(void); /* as in a sandbox; poll() then rejects even one descriptor */
bool os_allow_one_more_descriptor(void);
bool os_forbid_new_threads(void);
bool os_limit_file_size(uint64_t size);
void os_restore_limits(void);

/* os_reset_fatal_signals() gives SIGPIPE and SIGXFSZ their default action, which ends the process.
 * os_signals_untouched() checks that they still have that action. */
void os_reset_fatal_signals(void);
bool os_signals_untouched(void);

/* These find a socket by its local port and its peer's port. */
bool os_duplicate_socket(uint16_t local_port, uint16_t peer_port);
void os_close_duplicate(void);
bool os_send_urgent(uint16_t local_port, uint16_t peer_port, const char *before, const char *after);

/* Creates a directory, and writes its path into `path`. */
void os_make_temporary_directory(char *path, size_t size);
void os_remove_tree(const char *path);
bool os_make_directory(const char *path);
bool os_make_link(const char *target, const char *path);
bool os_make_fifo(const char *path);
bool os_make_sparse(const char *path);
bool os_remove(const char *path);
bool os_replace(const char *from, const char *to);
bool os_evict_from_cache(const char *path);
/* Whether the OS can read the file from its cache with no risk of blocking. */
bool os_can_read_without_waiting(const char *path);

/* Whether the OS can open the file for reading, and close it, with no risk of blocking. */
bool os_can_open_without_waiting(const char *path);

/* Whether the OS can send datagrams of equal size as one packet (UDP GSO). os_disable_udp_gso()
 * makes the OS refuse that for one socket. */
extern const bool os_has_udp_gso;
void os_disable_udp_gso(pier_native socket);
/* Duplicates a socket, which the caller closes. Call this only if os_has_udp_gso is true. */
pier_native os_duplicate_native(pier_native socket);

/* The name and text of a script that exits with status 7. os_run_script() returns the exit status
 * of a script, or -1. */
extern const char *const os_script_name;
extern const char *const os_script_text;
int os_run_script(const char *path);

#endif
