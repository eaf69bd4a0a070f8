/* Drives a libcurl multi handle from a pier loop. It depends on no other file of the examples. */
#ifndef CURL_DRIVER_H
#define CURL_DRIVER_H

#include <curl/curl.h>
#include <pier.h>

typedef struct curl_driver {
    /* Set by the program. */
    pier_loop *loop;
    /* Called when a transfer ends. The transfer has been removed from `multi`, and may be cleaned
     * up. */
    void (*on_done)(CURL *transfer, CURLcode code);

    /* Set by curl_driver_open(). */
    CURLM *multi; /* start a transfer with curl_multi_add_handle() */
    pier_op timer;
    bool failed; /* the driver has failed, and has stopped the loop */
} curl_driver;

/* The driver must stay at the same address until the loop has been freed. Returns false if memory
 * runs out. */
bool curl_driver_open(curl_driver *self);

/* Call this before the loop is freed, when no transfer is left in `multi`. */
void curl_driver_close(curl_driver *self);

#endif
