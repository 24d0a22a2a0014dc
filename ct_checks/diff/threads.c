#include "threads.h"

static bool is_marker(const struct record *record, enum marker kind)
{
    return !record->count && record->marker == kind;
}

bool has_entry(const struct site_table *table, const struct record *block)
{
    for (uint32_t n = 0; n < table->public_value_count; n++)
        if (table->public_values[n].function == block->sites->address)
            return true;
    return false;
}

/* The next block, change of thread, handler or end. */
static struct record next_step(struct reader *reader, uint64_t *declassified,
                               struct agreement *agreement)
{
    for (;;) {
        struct record record = reader_next(reader);
        if (is_marker(&record, MARKER_DECLASSIFY))
            *declassified = mix(*declassified, record.words[2]);
        for (unsigned n = 0; n < 2 && is_marker(&record, MARKER_THREAD); n++) {
            if (agreement->first_thread == MAX_THREADS)
                agreement->first_thread = record.words[0];
            if (record.words[n] >= agreement->thread_count)
                agreement->thread_count = record.words[n] + 1;
        }
        if (record.count || record.marker == MARKER_THREAD || record.marker == MARKER_HANDLER ||
            record.marker == MARKER_END)
            return record;
    }
}

static bool are_alike(const struct record *a, const struct record *b)
{
    if (a->count || b->count)
        return a->sites == b->sites && a->count == b->count;
    return a->marker == b->marker && a->words[1] == b->words[1];
}

struct agreement find_agreement(struct reader *first, struct reader *second)
{
    struct agreement agreement = {UINT64_MAX, UINT64_MAX, MAX_THREADS, 1};
    uint64_t declassified[2] = {0};
    struct record a, b;
    do {
        uint64_t before = reader_position(first);
        a = next_step(first, &declassified[0], &agreement);
        b = next_step(second, &declassified[1], &agreement);
        bool is_apart =
            declassified[0] != declassified[1] || (a.count && has_entry(first->table, &a));
        if (is_apart && before < agreement.in_declassified)
            agreement.in_declassified = before;
        /* Where two blocks differ, the branch before them is still the secret's alone. */
        if (!are_alike(&a, &b))
            agreement.in_control = a.count && b.count ? reader_position(first) : before;
    } while (agreement.in_control == UINT64_MAX && !is_marker(&a, MARKER_END));
    while (!is_marker(&a, MARKER_END))
        a = next_step(first, declassified, &agreement);
    while (!is_marker(&b, MARKER_END))
        b = next_step(second, declassified, &agreement);
    agreement.first_thread %= MAX_THREADS;
    return agreement;
}

static struct record skip(struct reader *reader, uint64_t thread)
{
    struct record record;
    do
        record = reader_next(reader);
    while (!is_marker(&record, MARKER_END) &&
           !(is_marker(&record, MARKER_THREAD) && record.words[1] == thread));
    return record;
}

bool skip_to_thread(struct reader *reader, unsigned thread)
{
    return skip(reader, thread).marker != MARKER_END;
}

struct record next_in_thread(struct reader *reader)
{
    struct record record = reader_next(reader);
    while (is_marker(&record, MARKER_THREAD)) {
        record = skip(reader, record.words[0]);
        if (record.marker != MARKER_END)
            record = reader_next(reader);
    }
    return record;
}
