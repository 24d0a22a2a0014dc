/* Compares two recordings of events and prints where they differ, and to whom.
 *
 *   diff SITES FIRST SECOND [--threads]
 *
 * After a branch parts the runs, the comparison goes on where they meet again. */
#include "ct_checks/common/coverage.h"
#include "ct_checks/common/leaks.h"
#include "novelty.h"
#include "rejoin.h"
#include "threads.h"

#include <stdio.h>
#include <string.h>

struct run {
    struct reader reader;
    struct call_stack stack;
    struct record block; /* count is 0 at the end */
    uint64_t declassified;
    uint64_t start; /* of the observed call */
};

static const struct site_table *table;
static struct run first, second;
static bool have_parted, in_lockstep = true;
static struct agreement agreement = {UINT64_MAX, UINT64_MAX, 0, 1};

static void note_declassified(struct run *run, const struct record *record)
{
    if (!record->count && record->marker == MARKER_DECLASSIFY)
        run->declassified = mix(run->declassified, record->words[2]);
    if (in_lockstep && record->count && table->public_value_count)
        in_lockstep = !has_entry(table, record);
}

/* Reads up to the next block without entering it. */
static void read_block(struct run *run)
{
    do {
        run->block = next_in_thread(&run->reader);
        note_declassified(run, &run->block);
        if (!run->block.count)
            call_stack_follow(&run->stack, &run->block);
    } while (!run->block.count && run->block.marker != MARKER_END);
}

static void enter_block(struct run *run)
{
    call_stack_enter(&run->stack, table, &run->block, DETAIL_EVENTS);
    novelty_note(&run->stack, &run->block, run == &second);
    if (run == &second)
        coverage_note(table, &run->block, false);
}

static void open_run(struct run *run, const char *path)
{
    reader_open(&run->reader, table, path, DETAIL_EVENTS);
    for (;;) {
        struct record record = reader_next(&run->reader);
        run->start = reader_position(&run->reader);
        if (!record.count && record.marker == MARKER_OBSERVE)
            return;
        note_declassified(run, &record);
    }
}

static void note(const struct site *site, enum leak_kind kind, unsigned observers)
{
    if (!observers)
        return;
    struct leak *leak = leak_note(table, &first.stack, site, kind, observers);
    if (in_lockstep && observers > leak->observers_in_lockstep)
        leak->observers_in_lockstep = observers;
    if (!have_parted && observers > leak->observers_before_parting)
        leak->observers_before_parting = observers;
}

static void compare_site(const struct site *site, const uint64_t *a, const uint64_t *b)
{
    if (site->flow >= FLOW_REPEAT) {
        uint64_t count_a = a[site->accesses->enable_word], count_b = b[site->accesses->enable_word];
        note(site, LEAK_BRANCH, count_a != count_b ? OBSERVER_COUNT : 0);
        if (!count_a || !count_b)
            return;
    }
    for (unsigned n = 0; n < site->access_count; n++)
        note(site, LEAK_ADDRESS, observers_of_access(&site->accesses[n], a, b));
    for (const struct span *span = site->timed; span < site->timed + site->timed_count; span++)
        if (memcmp((const char *)a + span->start, (const char *)b + span->start, span->size) != 0)
            note(site, LEAK_OPERAND, OBSERVER_COUNT);
}

/* The two blocks end in the same instruction, but may start at different ones. */
static void compare_blocks(const struct record *a, const struct record *b)
{
    const struct site *end_a = a->sites + a->count, *end_b = b->sites + b->count;
    if (a->sites == b->sites && memcmp(a->words, b->words, 8UL * end_a[-1].run_event_words) == 0)
        return;
    for (uint32_t left = a->count < b->count ? a->count : b->count; left; left--) {
        const struct site *x = end_a - left, *y = end_b - left;
        if (x->address == y->address && x->event_words)
            compare_site(x, a->words + x->run_event_words - x->event_words,
                         b->words + y->run_event_words - y->event_words);
    }
}

/* Passes over everything before the block that ends at `position`. */
static void advance_to(struct run *run, uint64_t from, uint64_t position)
{
    reader_seek(&run->reader, from);
    for (read_block(run); run->block.count && reader_position(&run->reader) < position;
         read_block(run))
        enter_block(run);
}

/* Of two blocks at one address: the first instruction that is another in the second, if any. */
static const struct site *changed_site(const struct record *a, const struct record *b)
{
    for (uint32_t n = 0; a->sites != b->sites && n < a->count && n < b->count; n++)
        if (a->sites[n].address == b->sites[n].address &&
            memcmp(a->sites[n].code, b->sites[n].code, a->sites[n].length) != 0)
            return &a->sites[n];
    return NULL;
}

static void compare_runs(void)
{
    for (;;) {
        uint64_t starts[2] = {reader_position(&first.reader), reader_position(&second.reader)};
        const struct site *previous =
            first.block.count ? &first.block.sites[first.block.count - 1] : NULL;
        read_block(&first);
        read_block(&second);
        uint64_t position = reader_position(&first.reader);
        have_parted |= position > agreement.in_control;
        in_lockstep &= first.declassified == second.declassified && !have_parted &&
                       position <= agreement.in_declassified;
        const struct site *changed = changed_site(&first.block, &second.block);
        if (changed) {
            enter_block(&first);
            enter_block(&second);
            note(changed, LEAK_BRANCH, OBSERVER_COUNT);
            have_parted = true;
            continue;
        }
        if (first.block.sites != second.block.sites || first.block.count != second.block.count) {
            if (previous)
                note(previous, LEAK_BRANCH, OBSERVER_COUNT);
            else if (!have_parted)
                fail("the recordings differ from their first block");
            have_parted = true;
            in_lockstep = false;
            uint64_t meeting[2];
            reader_seek(&first.reader, starts[0]);
            reader_seek(&second.reader, starts[1]);
            find_meeting((struct reader *[2]){&first.reader, &second.reader}, meeting);
            advance_to(&first, starts[0], meeting[0]);
            advance_to(&second, starts[1], meeting[1]);
        }
        if (!first.block.count || !second.block.count)
            return;
        enter_block(&first);
        enter_block(&second);
        compare_blocks(&first.block, &second.block);
    }
}

/* Returns false if the thread never ran. */
static bool begin_thread(struct run *run, unsigned thread, uint64_t declassified)
{
    reader_seek(&run->reader, run->start);
    run->declassified = declassified;
    run->block.count = run->stack.depth = 0;
    run->stack.previous = NULL;
    return thread == agreement.first_thread || skip_to_thread(&run->reader, thread);
}

static void note_novelty_alone(struct run *run)
{
    for (read_block(run); run->block.count; read_block(run))
        enter_block(run);
}

static void compare_threads(void)
{
    bool began_in_lockstep = in_lockstep;
    uint64_t declassified[2] = {first.declassified, second.declassified};
    agreement = find_agreement(&first.reader, &second.reader);
    for (unsigned thread = 0; thread < agreement.thread_count; thread++) {
        bool is_in_first = begin_thread(&first, thread, declassified[0]);
        bool is_in_second = begin_thread(&second, thread, declassified[1]);
        have_parted = false;
        in_lockstep = began_in_lockstep;
        if (is_in_first && is_in_second)
            compare_runs();
        else if (is_in_first || is_in_second)
            note_novelty_alone(is_in_first ? &first : &second);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4 && argc != 5)
        fail("usage: diff SITES FIRST SECOND [--threads]");
    table = map_file(argv[1]);
    novelty_start(table);
    open_run(&first, argv[2]);
    open_run(&second, argv[3]);
    if (argv[4])
        compare_threads();
    else
        compare_runs();
    printf("{");
    coverage_print(table);
    printf(",\n");
    novelty_print();
    printf(",\n");
    leaks_print(table);
    printf("}\n");
    return fflush(stdout) != 0;
}
