/* Collecting the items of a listing, or the reports of slow callbacks. */
#ifndef TEST_ITEMS_H
#define TEST_ITEMS_H

#include "fixture.h"

enum { MAX_ITEMS = 128 };

/* The first MAX_ITEMS items, with copies of their strings. The counts include all items. */
static struct {
    pier_item at[MAX_ITEMS];
    char subjects[MAX_ITEMS][PIER_LINE_SIZE], scope_names[MAX_ITEMS][PIER_LINE_SIZE];
    size_t count, keeping;
} seen;

static inline void collect(void *user, const pier_item *item)
{
    (void)user;
    size_t i = seen.count++;
    seen.keeping += (item->flags & PIER_ITEM_KEEPS_RUNNING) != 0;
    assert_true(item->kind && *item->kind);
    if (i >= MAX_ITEMS)
        return;
    seen.at[i] = *item;
    seen.at[i].subject = memcpy(seen.subjects[i], item->subject, strlen(item->subject) + 1);
    seen.at[i].scope_name =
        memcpy(seen.scope_names[i], item->scope_name, strlen(item->scope_name) + 1);
}

static inline void forget_items(void)
{
    seen.count = seen.keeping = 0;
}

/* Lists the loop, and returns the number of items. Every listing is compared with
 * pier_loop_busy() and with the loop's count of operations. */
static inline size_t list(void)
{
    forget_items();
    assert_status(pier_loop_list(loop, collect, NULL), PIER_OK);
    assert_int_equal(seen.keeping > 0, pier_loop_busy(loop));
    size_t operations = 0;
    for (size_t i = 0; i < seen.count && i < MAX_ITEMS; i++)
        operations += seen.at[i].type == PIER_ITEM_OPERATION;
    if (seen.count <= MAX_ITEMS)
        assert_int_equal(operations, stats().operations);
    return seen.count;
}

/* Returns the only collected item that has this type and this id or handle, or NULL. */
static inline const pier_item *find_item(uint32_t type, pier_op id, const void *handle)
{
    const pier_item *found = NULL;
    for (const pier_item *item = seen.at; item < seen.at + seen.count && item < seen.at + MAX_ITEMS;
         item++) {
        if (item->type == type && (id ? item->id == id : !handle || item->handle == handle)) {
            assert_null(found);
            found = item;
        }
    }
    return found;
}

/* These list the loop, and return an item that must exist. */
static inline const pier_item *listed(uint32_t type, pier_op id, const void *handle)
{
    list();
    const pier_item *item = find_item(type, id, handle);
    if (!item) {
        fail_msg("no item of type %u is listed for operation %lld", type, (long long)id);
        abort();
    }
    return item;
}

static inline const pier_item *item_of(pier_op op)
{
    assert_status(op > 0 ? PIER_OK : op, PIER_OK);
    return listed(PIER_ITEM_OPERATION, op, NULL);
}

static inline const pier_item *item_of_handle(const void *handle)
{
    return listed(PIER_ITEM_HANDLE, 0, handle);
}

static inline const char *loopback(uint16_t port)
{
    char *text = scratch(PIER_ADDR_TEXT_SIZE);
    (void)snprintf(text, PIER_ADDR_TEXT_SIZE, "127.0.0.1:%u", port);
    return text;
}

#define LOOP_OPTS(...) ((pier_loop_opts){.size = sizeof(pier_loop_opts), __VA_ARGS__})

#endif
