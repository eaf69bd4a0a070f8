/* The hierarchical timing wheel. A time is read as a number in base 64. An entry's level is the
 * highest digit in which its time differs from the wheel's position, and its slot is the value of
 * that digit in its time. So a lower level always has earlier entries, and an entry's slot can be
 * computed from its time.
 *
 * The position only ever advances into the first occupied slot. The entries of that slot then
 * cascade to lower levels, and no other entry moves.
 *
 * A slot has several sublists. Traversing one long list causes one cache miss after another, but
 * the cache misses of several lists can overlap. */
#include "base/wheel.h"

#include "base/builtins.h"

#include <assert.h>

typedef struct slot_index {
    unsigned level, digit;
} slot_index;

static slot_index slot_index_of(const pier__wheel *wheel, pier_time at)
{
    assert(at > wheel->position);
    unsigned highest_bit = pier__highest_bit((uint64_t)(at ^ wheel->position));
    unsigned level = highest_bit / PIER__WHEEL_DIGIT_BITS;
    return (slot_index){level,
                        (unsigned)(at >> (level * PIER__WHEEL_DIGIT_BITS)) % PIER__WHEEL_SLOTS};
}

static pier__list *sublist_of(pier__wheel_slot *slot, pier_time at)
{
    /* Hashed, because many times are round numbers. */
    uint64_t mixed = (uint64_t)at * UINT64_C(0x9E3779B97F4A7C15);
    return &slot->sublists[mixed / (UINT64_MAX / PIER__WHEEL_SUBLISTS + 1)];
}

static bool is_empty(const pier__wheel_slot *slot)
{
    for (size_t i = 0; i < PIER__WHEEL_SUBLISTS; i++) {
        if (!pier__list_empty(&slot->sublists[i]))
            return false;
    }
    return true;
}

static void insert(pier__wheel *wheel, pier__wheel_entry *entry)
{
    if (entry->at <= wheel->position) {
        pier__list_push(&wheel->due, &entry->link);
        return;
    }
    slot_index where = slot_index_of(wheel, entry->at);
    pier__wheel_slot *slot = &wheel->slots[where.level][where.digit];
    if (is_empty(slot) || entry->at < slot->earliest)
        slot->earliest = entry->at;
    pier__list_push(sublist_of(slot, entry->at), &entry->link);
    wheel->occupied[where.level] |= UINT64_C(1) << where.digit;
}

static void extract(pier__wheel *wheel, pier__wheel_entry *entry)
{
    if (entry->at <= wheel->position) {
        pier__list_remove(&wheel->due, &entry->link);
        return;
    }
    slot_index where = slot_index_of(wheel, entry->at);
    pier__wheel_slot *slot = &wheel->slots[where.level][where.digit];
    pier__list_remove(sublist_of(slot, entry->at), &entry->link);
    if (is_empty(slot))
        wheel->occupied[where.level] &= ~(UINT64_C(1) << where.digit);
}

static bool find_first_occupied(const pier__wheel *wheel, slot_index *first)
{
    for (unsigned level = 0; level < PIER__WHEEL_LEVELS; level++) {
        if (wheel->occupied[level]) {
            *first = (slot_index){level, pier__lowest_bit(wheel->occupied[level])};
            return true;
        }
    }
    return false;
}

void pier__wheel_set(pier__wheel *wheel, pier__wheel_entry *entry, pier_time at)
{
    if (entry->at != PIER_FOREVER) {
        extract(wheel, entry);
        wheel->count--;
    }
    entry->at = at;
    if (at != PIER_FOREVER) {
        insert(wheel, entry);
        wheel->count++;
    }
}

/* Empties a slot, and inserts its entries again relative to the new position. The sublists are
 * traversed in step with each other, so that their prefetches overlap. */
static void cascade(pier__wheel *wheel, pier__wheel_slot *slot)
{
    pier__wheel_slot left = *slot;
    pier__wheel_slot whole = left;
    *slot = (pier__wheel_slot){0};
    while (!is_empty(&left)) {
        for (size_t i = 0; i < PIER__WHEEL_SUBLISTS; i++) {
            pier__link *link = left.sublists[i].first;
            if (!link)
                continue;
            left.sublists[i].first = pier__list_next(&whole.sublists[i], link);
            pier__prefetch(link->next);
            pier__prefetch(&PIER__CONTAINER_OF(link->next, pier__wheel_entry, link)->at);
            insert(wheel, PIER__CONTAINER_OF(link, pier__wheel_entry, link));
        }
    }
}

/* Advances the position into the first occupied slot, unless that slot is later than `now`. Returns
 * whether it advanced. It handles only one slot, so that the slot's entries are still in the CPU's
 * cache when they expire. */
static bool advance(pier__wheel *wheel, pier_time now)
{
    slot_index first;
    if (!find_first_occupied(wheel, &first))
        return false;
    pier__wheel_slot *slot = &wheel->slots[first.level][first.digit];
    if (slot->earliest > now)
        return false;
    wheel->position = slot->earliest;
    wheel->occupied[first.level] &= ~(UINT64_C(1) << first.digit);
    cascade(wheel, slot);
    return true;
}

void pier__wheel_catch_up(pier__wheel *wheel, pier_time now)
{
    while (!pier__list_empty(&wheel->due) && advance(wheel, now)) {
    }
}

pier__wheel_entry *pier__wheel_pop(pier__wheel *wheel, pier_time now)
{
    while (pier__list_empty(&wheel->due)) {
        if (!advance(wheel, now))
            return NULL;
    }
    pier__wheel_entry *entry = PIER__CONTAINER_OF(wheel->due.first, pier__wheel_entry, link);
    pier__wheel_set(wheel, entry, PIER_FOREVER);
    return entry;
}

pier_time pier__wheel_next(const pier__wheel *wheel)
{
    if (wheel->count == 0)
        return PIER_FOREVER;
    slot_index first;
    if (!pier__list_empty(&wheel->due) || !find_first_occupied(wheel, &first))
        return wheel->position;
    return wheel->slots[first.level][first.digit].earliest;
}
