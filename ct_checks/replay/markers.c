#include "markers.h"

#include "kernel.h"

#include <stdlib.h>

#define NOTED_DECLASSIFICATIONS 4

static uint8_t *taint_of(struct machine *machine, uint64_t address, uint64_t size)
{
    uint8_t *taint = malloc(size + 1);
    if (!taint)
        fail("out of memory");
    shadow_read(&machine->planes[PLANE_SECRET].shadow, address, taint, size);
    return taint;
}

/* Bits that isotrace_prepare fixed stay public, unless a branch may have chosen their value. */
static void begin_observing(struct machine *machine, struct marks *marks)
{
    struct report *report = &machine->report;
    FOR_EACH_PLANE (plane, machine) {
        for (uint64_t i = 0; report->branched_unobserved && i < marks->secret_size; i++)
            shadow_add(&plane->shadow, marks->secret_address + i, marks->secret_bits[i], 1);
        plane->has_read_secret = false;
    }
    shadow_read(&machine->planes[PLANE_SECRET].shadow, marks->secret_address, marks->secret_bits,
                marks->secret_size);
    report->stack.depth = 0;
    forget_comparisons(&report->comparisons);
    report->is_observed = true;
}

/* Such a program may well declassify the very bytes that it marked, whether or not it used them. */
static bool is_whole_program(const struct machine *machine)
{
    return machine->report.table->values_path[0];
}

void begin_declassifying(struct machine *machine, struct marks *marks, bool was_secret)
{
    const struct report *report = &machine->report;
    struct plane *secret = &machine->planes[PLANE_SECRET];
    secret->has_read_secret |= was_secret && !is_whole_program(machine);
    if (was_secret && marks->declassifications < NOTED_DECLASSIFICATIONS) {
        FILE *out = marks->before_declassifying.out;
        (void)fputs(marks->declassifications++ ? ", " : "", out);
        print_comparisons(out, &report->comparisons, KEPT_COMPARISONS);
    }
    if (was_secret || report->has_branched)
        begin_varying_plane(machine);
}

bool declassify_memory(struct machine *machine, struct marks *marks, uint64_t address,
                       uint64_t size, uint8_t kept)
{
    const struct report *report = &machine->report;
    struct plane *secret = &machine->planes[PLANE_SECRET];
    bool was_secret = shadow_any_of(&secret->shadow, address, ~kept, size);
    begin_declassifying(machine, marks, was_secret);
    /* A branch may have chosen these bytes, unseen by taint. */
    FOR_EACH_PLANE (plane, machine)
        shadow_add(&plane->shadow, address, report->has_branched ? 0xff : kept, size);
    shadow_fill(&secret->shadow, address, kept, size);
    for (uint64_t i = 0; !report->is_observed && i < marks->secret_size; i++)
        if (marks->secret_address + i - address < size)
            marks->secret_bits[i] &= kept;
    return was_secret;
}

/* The verdict is for every value of the secret's public bits too. */
static void begin_secret(struct machine *machine, struct marks *marks, uint64_t address,
                         uint64_t size)
{
    marks->secret_address = address;
    marks->secret_size = size;
    marks->secret_bits = taint_of(machine, address, size);
    for (uint64_t i = 0; i < size; i++)
        if (marks->secret_bits[i] != 0xff)
            begin_varying_plane(machine);
    set_taint(machine, address, 0xff, size);
    shadow_write(&machine->planes[PLANE_SECRET].shadow, address, marks->secret_bits, size);
}

/* For other values, a request would mark other bytes. */
static void check_extent(struct machine *machine, uint64_t address, uint64_t size)
{
    struct report *report = &machine->report;
    bool varies = false;
    FOR_EACH_PLANE (plane, machine)
        varies |= shadow_any(&plane->shadow, address, size);
    if (varies && report->last_site)
        report_leak(report, PLANE_SECRET, report->last_site, LEAK_UNBOUNDED, OBSERVER_COUNT);
}

static void keep(struct machine *machine, FILE *kept_taint, uint64_t address, uint64_t size)
{
    note_any_read(&machine->planes[PLANE_SECRET], address, size);
    if (kept_taint && machine->report.is_observed) {
        uint8_t *taint = taint_of(machine, address, size);
        (void)fputs(ftell(kept_taint) ? ", " : "", kept_taint);
        print_hex(kept_taint, taint, size);
        free(taint);
    }
}

static void move(struct machine *machine, uint64_t to, uint64_t size, uint64_t from)
{
    uint8_t page[SHADOW_PAGE];
    for (uint64_t done = 0; done < size; done += SHADOW_PAGE) {
        FOR_EACH_PLANE (plane, machine) {
            shadow_read(&plane->shadow, from + done, page, SHADOW_PAGE);
            shadow_write(&plane->shadow, to + done, page, SHADOW_PAGE);
        }
    }
}

static void answer_query(struct machine *machine, struct marks *marks, uint64_t address,
                         uint64_t size)
{
    uint8_t *taint = taint_of(machine, address, size);
    if (!marks->answers)
        marks->answers = fopen(machine->report.table->answers_path, "w");
    FILE *answers = marks->answers;
    if (!answers || fwrite(taint, 1, size, answers) != size || fflush(answers) != 0)
        fail("cannot answer the program");
    free(taint);
}

void apply_marker(struct machine *machine, struct marks *marks, const struct record *marker,
                  bool in_setup)
{
    uint64_t address = marker->words[0], size = marker->words[1], detail = marker->words[2];
    switch (marker->marker) {
    case MARKER_TAINT:
        marks->classified_more |= (uint8_t)detail && (in_setup || marks->secret_bits);
        set_taint(machine, address, (uint8_t)detail, size);
        if ((uint8_t)detail)
            windows_after_write(machine, address, size);
        if ((uint8_t)detail && is_whole_program(machine))
            unread_add(&machine->planes[PLANE_SECRET].unread, &machine->report,
                       machine->report.last_site, address, size);
        break;
    case MARKER_SECRET:
        begin_secret(machine, marks, address, size);
        break;
    case MARKER_DECLASSIFY:
        declassify_memory(machine, marks, address, size, 0);
        break;
    case MARKER_SET_TAINT:
        marks->classified_more |= (uint8_t)detail != 0;
        declassify_memory(machine, marks, address, size, (uint8_t)detail);
        windows_after_write(machine, address, size);
        break;
    case MARKER_EXTENT:
        check_extent(machine, address, size);
        break;
    case MARKER_OBSERVE:
        begin_observing(machine, marks);
        break;
    case MARKER_KEEP:
        keep(machine, marks->kept_taint.out, address, size);
        break;
    case MARKER_HEAP_KEY:
        machine->heap_key = detail;
        break;
    case MARKER_QUERY:
        answer_query(machine, marks, address, size);
        break;
    case MARKER_MOVE:
        move(machine, address, size, detail);
        break;
    case MARKER_NAME_TEXT:
    case MARKER_NAME:
        break;
    default:
        kernel_apply_marker(machine, marker->marker, address, size);
    }
}
