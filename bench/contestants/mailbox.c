/* A queue of cross-thread calls, for the libraries that offer only a wake-up. */
#include "mailbox.h"

#include "measure.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct letter {
    void (*call)(void *argument);
    void *argument;
} letter;

typedef struct tray {
    letter *letters;
    size_t count, capacity;
} tray;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static tray filling, spare;

bool mailbox_put(void (*call)(void *argument), void *argument)
{
    pthread_mutex_lock(&lock);
    if (filling.count == filling.capacity) {
        filling.capacity = 2 * filling.capacity + 64;
        letter *grown = realloc(filling.letters, filling.capacity * sizeof *grown);
        require(grown != NULL, "allocating");
        filling.letters = grown;
    }
    filling.letters[filling.count] = (letter){call, argument};
    bool was_empty = filling.count++ == 0;
    pthread_mutex_unlock(&lock);
    return was_empty;
}

void mailbox_deliver(void)
{
    pthread_mutex_lock(&lock);
    tray full = filling;
    filling = spare;
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < full.count; i++)
        full.letters[i].call(full.letters[i].argument);
    spare = (tray){.letters = full.letters, .capacity = full.capacity};
}
