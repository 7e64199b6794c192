/* Puts a table's strings in order of their places, by a parallel radix sort from the lowest digit.
 * Every step cuts its array into one share a thread, and counts before it writes. */
#include "hash/string_slots.h"

#include <string.h>

enum {
    DIGIT_BITS = 8, /* few enough streams of writes for the TLB */
    DIGITS = 1 << DIGIT_BITS,
    LEAST_SHARE = 1 << 14, /* a smaller share is not worth waking a thread for */
    PREFETCH_AHEAD = 16
};

static int count_shares(const kinhop_context *context, uint64_t items) {
    return (int)kh_min((uint64_t)context->threads, items / LEAST_SHARE + 1);
}

static uint64_t share_start(uint64_t items, int share, int shares) {
    return items * (uint64_t)share / (uint64_t)shares;
}

/* Turns counts into starts, and returns their total. */
static uint64_t accumulate(uint64_t *counts, int count) {
    uint64_t total = 0;
    for (int i = 0; i < count; i++) {
        uint64_t here = counts[i];
        counts[i] = total;
        total += here;
    }
    return total;
}

/* Lists the full slots, and notes which bits are set in any place. Returns how many there are. */
static uint64_t list_slots(const kinhop_context *context, const kh_strings *table,
                           kh_placed_string *list, uint64_t *place_bits) {
    uint64_t slots = (uint64_t)1 << table->bits;
    int shares = count_shares(context, slots);
    uint64_t starts[KH_MAX_THREADS];
#pragma omp parallel for num_threads(context->threads) if (shares > 1)
    for (int share = 0; share < shares; share++) {
        uint64_t full = 0;
        uint64_t end = share_start(slots, share + 1, shares);
        for (uint64_t i = share_start(slots, share, shares); i < end; i++)
            full += table->slots[i].state != KH_SLOT_EMPTY;
        starts[share] = full;
    }
    uint64_t count = accumulate(starts, shares);
    uint64_t bits = 0;
#pragma omp parallel for num_threads(context->threads) if (shares > 1) reduction(| : bits)
    for (int share = 0; share < shares; share++) {
        const kh_string_slot *slot = table->slots + share_start(slots, share, shares);
        uint64_t end = share + 1 < shares ? starts[share + 1] : count;
        for (uint64_t next = starts[share]; next < end; slot++) {
            list[next] = (kh_placed_string){slot->place, slot};
            bits |= list[next].place;
            next += slot->state != KH_SLOT_EMPTY;
        }
    }
    *place_bits = bits;
    return count;
}

static void sort_by_digit(const kinhop_context *context, const kh_placed_string *from,
                          kh_placed_string *to, uint64_t count, int shift, uint64_t *starts) {
    int shares = count_shares(context, count);
#pragma omp parallel for num_threads(context->threads) if (shares > 1)
    for (int share = 0; share < shares; share++) {
        uint64_t counts[DIGITS] = {0};
        uint64_t end = share_start(count, share + 1, shares);
        for (uint64_t i = share_start(count, share, shares); i < end; i++)
            counts[(from[i].place >> shift) % DIGITS]++;
        for (int digit = 0; digit < DIGITS; digit++)
            starts[digit * shares + share] = counts[digit];
    }
    accumulate(starts, DIGITS * shares);
#pragma omp parallel for num_threads(context->threads) if (shares > 1)
    for (int share = 0; share < shares; share++) {
        uint64_t next[DIGITS];
        for (int digit = 0; digit < DIGITS; digit++)
            next[digit] = starts[digit * shares + share];
        uint64_t end = share_start(count, share + 1, shares);
        for (uint64_t i = share_start(count, share, shares); i < end; i++)
            to[next[(from[i].place >> shift) % DIGITS]++] = from[i];
    }
}

kinhop_status kh_strings_sort(kinhop_context *context, kh_pool *pool, const kh_strings *table,
                              kh_string_order *order) {
    uint64_t handles = table->handles_issued;
    kh_placed_string *list = KH_NEW(context, pool, kh_placed_string, handles);
    kh_placed_string *spare = KH_NEW(context, pool, kh_placed_string, handles);
    uint64_t *starts = KH_NEW(context, pool, uint64_t, (uint64_t)DIGITS * context->threads);
    uint32_t *numbers = KH_NEW(context, pool, uint32_t, handles);
    if (!list || !spare || !starts || !numbers)
        return KINHOP_NO_MEMORY;

    uint64_t place_bits;
    uint64_t count = list_slots(context, table, list, &place_bits);
    for (int shift = 0; shift < 64 && place_bits >> shift; shift += DIGIT_BITS) {
        sort_by_digit(context, list, spare, count, shift, starts);
        kh_placed_string *sorted = spare;
        spare = list;
        list = sorted;
    }
    kh_free(pool, spare);
    kh_free(pool, starts);

#pragma omp parallel for num_threads(context->threads) if (count > LEAST_SHARE)
    for (uint64_t i = 0; i < count; i++) {
        __builtin_prefetch(list[kh_min(i + PREFETCH_AHEAD, count - 1)].slot);
        numbers[list[i].slot->state - KH_SLOT_FIRST_HANDLE] = (uint32_t)i;
    }
    *order = (kh_string_order){(uint32_t)count, list, numbers};
    return KINHOP_OK;
}

kinhop_status kh_strings_join(kinhop_context *context, kh_pool *pool, const kh_string_order *order,
                              const uint64_t **offsets, const char **bytes) {
    uint64_t count = order->count;
    int shares = count_shares(context, count);
    uint64_t starts[KH_MAX_THREADS];
#pragma omp parallel for num_threads(context->threads) if (shares > 1)
    for (int share = 0; share < shares; share++) {
        uint64_t size = 0;
        uint64_t end = share_start(count, share + 1, shares);
        for (uint64_t i = share_start(count, share, shares); i < end; i++)
            size += order->strings[i].slot->length + 1ULL;
        starts[share] = size;
    }
    uint64_t total = accumulate(starts, shares);
    uint64_t *where = KH_NEW(context, pool, uint64_t, count + 1);
    char *text = KH_NEW(context, pool, char, total);
    if (!where || !text)
        return KINHOP_NO_MEMORY;
#pragma omp parallel for num_threads(context->threads) if (shares > 1)
    for (int share = 0; share < shares; share++) {
        uint64_t offset = starts[share];
        uint64_t end = share_start(count, share + 1, shares);
        for (uint64_t i = share_start(count, share, shares); i < end; i++) {
            __builtin_prefetch(order->strings[kh_min(i + PREFETCH_AHEAD, count - 1)].slot);
            kh_string string = kh_slot_string(order->strings[i].slot);
            where[i] = offset;
            memcpy(text + offset, string.bytes, string.length);
            offset += string.length;
            text[offset++] = '\0';
        }
    }
    where[count] = total;
    *offsets = where;
    *bytes = text;
    return KINHOP_OK;
}
