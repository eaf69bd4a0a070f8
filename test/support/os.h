/* What the tests need from the OS without going through pier. Each platform has one file for it, so
 * that the tests themselves have no conditional. A function that returns bool says whether this
 * platform could do it. Paths are UTF-8, of any length. */
#ifndef TEST_OS_H
#define TEST_OS_H

#include <pier.h>

/* The name of the default back end, and of one that this platform lacks. */
extern const char *const os_backend;
extern const char *const os_foreign_backend;

/* A device that takes any bytes, and one that is always full (NULL if there is none). */
extern const char *const os_null_device;
const char *os_full_device(void);

/* A text file of more than 8 KiB whose size reads as 0 (NULL if there is none). */
const char *os_sizeless_file(void);

bool os_is_wine(void);

/* The simulated host that the tests run on, or NULL. The simulator is a platform like the others.
 */
pier_sim_host *os_sim_host(void);

/* Whether a reply that came just before a reset can still be read. */
extern const bool os_keeps_data_after_reset;

/* Whether it can say how many bytes a TCP peer has yet to acknowledge. */
extern const bool os_counts_unsent_bytes;

/* Whether a file with PIER_FILE_UNCHANGING is sent directly. */
extern const bool os_sends_files_without_copying;

/* Whether a file that is sent directly has an exact count after a cancel. TransmitFile has none. */
bool os_counts_direct_file_sends(void);

/* Until the test ends, a connect to a full backlog waits. On Windows pier has it refused at once.
 */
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

/* Descriptors or handles that the process has open, and those of them that a child would get. On
 * Windows, only those that pier or the test has made count; see handles_win.h. */
size_t os_count_descriptors(void);
size_t os_count_inheritable(void);

/* How much of the process is in RAM. 0 if that is not known. */
size_t os_resident_bytes(void);

/* Each of these lasts until os_restore_limits(). */
bool os_forbid_new_descriptors(void);
bool os_allow_no_descriptors(void); /* as a sandbox does; then poll() takes not even one */
bool os_allow_one_more_descriptor(void);
bool os_forbid_new_threads(void);
bool os_limit_file_size(uint64_t size);
void os_restore_limits(void);

/* Gives SIGPIPE and SIGXFSZ their default, deadly action; and says if they still have it. */
void os_reset_fatal_signals(void);
bool os_signals_untouched(void);

/* These find a socket by the port of its own end and that of its peer. */
bool os_duplicate_socket(uint16_t local_port, uint16_t peer_port);
void os_close_duplicate(void);
bool os_send_urgent(uint16_t local_port, uint16_t peer_port, const char *before, const char *after);

/* Makes a new directory and writes its name. */
void os_make_temporary_directory(char *path, size_t size);
void os_remove_tree(const char *path);
bool os_make_directory(const char *path);
bool os_make_link(const char *target, const char *path);
bool os_make_fifo(const char *path);
bool os_make_sparse(const char *path);
bool os_remove(const char *path);
bool os_replace(const char *from, const char *to);
bool os_evict_from_cache(const char *path);
/* Whether the OS can serve the file from its cache without the risk of waiting. */
bool os_can_read_without_waiting(const char *path);

/* Whether it can open and close the file for reading without that risk. */
bool os_can_open_without_waiting(const char *path);

/* Whether equal datagrams go through its stack as one; and having it refuse that for a socket. */
extern const bool os_has_udp_gso;
void os_disable_udp_gso(pier_native socket);
/* Only where it does. The copy is the caller's. */
pier_native os_duplicate_native(pier_native socket);

/* A script that exits with status 7, and running one: returns its status, or -1. */
extern const char *const os_script_name;
extern const char *const os_script_text;
int os_run_script(const char *path);

#endif
