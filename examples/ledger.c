/* The ledger's records. */
#include "ledger.h"

enum { RECORD_HEAD = 2, CHECKSUM = 4 };

static uint32_t checksum(const uint8_t *data, size_t size)
{
    uint32_t sum = 2166136261U; /* FNV-1a */
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ data[i]) * 16777619U;
    return sum;
}

size_t make_record(uint8_t record[MAX_RECORD], uint8_t client, uint8_t number)
{
    record[0] = client;
    record[1] = number;
    uint32_t start = checksum(record, RECORD_HEAD);
    size_t size = RECORD_HEAD + start % ((MAX_RECORD - RECORD_HEAD - CHECKSUM) >> number % 4 * 2);
    for (size_t i = RECORD_HEAD; i < size; i++)
        record[i] = (uint8_t)((start + i) % 251);
    pier_store_uint(record + size, checksum(record, size), CHECKSUM, PIER_BIG_ENDIAN);
    return size + CHECKSUM;
}

bool is_valid_record(const uint8_t *record, size_t size)
{
    return size >= RECORD_HEAD + CHECKSUM && record[0] < CLIENTS &&
           pier_load_uint(record + size - CHECKSUM, CHECKSUM, PIER_BIG_ENDIAN) ==
               checksum(record, size - CHECKSUM);
}

size_t count_records(const uint8_t *ledger, size_t size, uint8_t counts[CLIENTS])
{
    size_t used = 0;
    while (size - used >= FRAME_HEAD) {
        size_t length = (size_t)pier_load_uint(ledger + used, FRAME_HEAD, PIER_BIG_ENDIAN);
        const uint8_t *record = ledger + used + FRAME_HEAD;
        if (length > size - used - FRAME_HEAD || !is_valid_record(record, length) ||
            record[1] != counts[record[0]])
            break;
        counts[record[0]]++;
        used += FRAME_HEAD + length;
    }
    return used;
}
