#include "replay.h"

#include "declassified.h"
#include "kernel.h"
#include "origins/origins.h"
#include "output.h"
#include "tasks.h"
#include "terms/terms.h"

#include <stdlib.h>

struct replay {
    struct machine machine;
    struct marks marks;
    struct public_values public_values;
    struct tasks tasks;
    struct reader reader;
};

static void step_one_by_one(struct machine *machine, const struct record *block)
{
    const uint64_t *words = block->words;
    for (const struct site *site = block->sites; site < block->sites + block->count; site++) {
        windows_before_site(machine, site, words);
        if (machine->terms)
            terms_step(machine->terms, site, words);
        else
            machine->architecture->step(machine, site, 1, words);
        windows_after_site(machine, site, words);
        words += site->value_words;
    }
}

/* Generated code may have been made from the secret, which then chooses what runs. */
static void check_code(struct machine *machine, const struct record *block)
{
    const struct site *last = &block->sites[block->count - 1];
    uint64_t start = block->sites->address, end = last->address + last->length;
    struct shadow *widest = &machine->planes[machine->plane_count - 1].shadow;
    if (machine->window_count)
        windows_before_read(machine, start, end - start);
    if (!shadow_page(widest, start, false) && !shadow_page(widest, end - 1, false))
        return;
    for (const struct site *site = block->sites; site <= last; site++) {
        struct report *report = &machine->report;
        if (shadow_any(&machine->planes[PLANE_SECRET].shadow, site->address, site->length)) {
            report_leak(report, PLANE_SECRET, site, LEAK_BRANCH, OBSERVER_COUNT);
        } else if (shadow_any(widest, site->address, site->length)) {
            report_leak(report, PLANE_SECRET, site, LEAK_STEERED, OBSERVER_COUNT);
            report_leak(report, PLANE_SECRET, site, LEAK_UNBOUNDED, OBSERVER_COUNT);
        }
    }
    if (machine->origins)
        note_unknown_origins(machine);
}

static void replay_block(struct machine *machine, const struct record *block)
{
    struct report *report = &machine->report;
    report_block(report, block);
    struct unread *unread = &machine->planes[PLANE_SECRET].unread;
    unread_enter_block(unread, report, block->sites);
    report->has_met_taint = false;
    if (machine->origins)
        calls_enter_block(&machine->origins->labels.calls, report->table, block);
    check_code(machine, block);
    if (machine->window_count || machine->terms)
        step_one_by_one(machine, block);
    else
        machine->architecture->step(machine, block->sites, block->count, block->words);
    report->tainted_blocks[block->sites - report->table->sites] |= report->has_met_taint;
    if (unread->count)
        unread_leave_block(unread, &report->stack);
}

static void replay_marker(struct replay *replay, const struct record *marker, bool is_setup)
{
    struct machine *machine = &replay->machine;
    if (machine->origins)
        origins_before_marker(machine->origins, marker);
    if (tasks_apply_marker(&replay->tasks, machine, &replay->public_values.awaited, marker)) {
        call_stack_follow(&machine->report.stack, marker);
        call_stack_follow(&replay->public_values.stack, marker);
    } else {
        apply_marker(machine, &replay->marks, marker, is_setup);
    }
    if (machine->origins)
        origins_apply_marker(machine, marker);
    if (machine->terms)
        terms_apply_marker(machine->terms, marker);
}

static void replay_stream(struct replay *replay, const char *path, bool is_setup)
{
    struct machine *machine = &replay->machine;
    reader_open(&replay->reader, machine->report.table, path, DETAIL_VALUES);
    if (is_setup && reader_is_empty(&replay->reader))
        return;
    FOR_EACH_PLANE (plane, machine)
        machine->architecture->forget_values(plane->registers); /* the driver has run unrecorded */
    bool has_entries = machine->report.table->entry_count;
    if (machine->origins)
        origins_begin_stream(machine->origins, is_setup);
    if (machine->terms)
        terms_forget_registers(machine->terms);
    for (;;) {
        struct record record = reader_next(&replay->reader);
        if (has_entries && record.count)
            public_values_before_block(&replay->public_values, machine, &replay->marks, &record);
        if (record.count)
            replay_block(machine, &record);
        else if (record.marker == MARKER_END)
            return;
        else
            replay_marker(replay, &record, is_setup);
    }
}

int replay_main(const struct architecture *architecture, int argc, char **argv)
{
    if (argc < 4)
        fail("usage: replay SITES RULES PRELUDE [--show-kept] [--origins | --terms PLAN] < "
             "RECORDING");
    struct replay *replay = zeroed(1, sizeof *replay);
    struct report *report = &replay->machine.report;
    machine_start(&replay->machine, architecture, map_file(argv[1]), map_file(argv[2]));
    replay->machine.most_followed = MAX_CHOICES;
    text_open(&replay->marks.before_declassifying);
    for (char **option = argv + 4; *option; option++) {
        if (strcmp(*option, "--show-kept") == 0)
            text_open(&replay->marks.kept_taint);
        else if (strcmp(*option, "--terms") == 0 && option[1])
            terms_start(&replay->machine, *++option);
        else
            origins_start(&replay->machine, replay->marks.kept_taint.out);
    }

    replay_stream(replay, argv[3], true);
    report->branched_in_setup = report->branched_unobserved;
    report->branched_unobserved = false;
    replay_stream(replay, "-", false);
    if (!report->is_observed)
        fail("the recording holds no observed call");
    print_output(&replay->machine, &replay->marks, &replay->public_values);
    free(replay);
    return fflush(stdout) != 0;
}
