#include "kernel.h"

#include "bits.h"

static void fill_result(const struct machine *machine, struct plane *plane, bool secret)
{
    uint8_t *registers = plane->registers;
    merge_word(registers + machine->architecture->syscall_result, secret ? ~0ULL : 0, ~0ULL);
}

static void obey_secret(struct machine *machine, struct plane *plane)
{
    report_leak(&machine->report, plane->number, machine->calling_site, LEAK_OPERAND,
                OBSERVER_COUNT);
    plane->kernel.holds_secret = plane->kernel.obeyed_secret = plane->has_read_secret = true;
    plane->kernel.results_secret |= !machine->report.is_observed;
    fill_result(machine, plane, true);
}

void kernel_enter(struct machine *machine, struct plane *plane, const struct site *site,
                  bool number_is_secret)
{
    machine->calling_site = site;
    fill_result(machine, plane, plane->kernel.results_secret);
    if (number_is_secret)
        obey_secret(machine, plane);
}

/* An argument of 32 bits may have anything in its upper half. */
static bool arguments_are_secret(const struct machine *machine, const struct plane *plane,
                                 uint64_t ints, uint64_t longs)
{
    const uint8_t *registers = plane->registers;
    uint64_t found = 0;
    for (unsigned n = 0; n < SYSCALL_ARGUMENTS; n++) {
        uint64_t used = longs >> n & 1 ? ~0ULL : (ints >> n & 1) * UINT32_MAX;
        found |= load_word(registers + machine->architecture->syscall_arguments[n]) & used;
    }
    return found;
}

static bool is_in_window(const struct machine *machine, uint64_t address, uint64_t size)
{
    for (unsigned n = 0; n < machine->window_count; n++)
        if (address <= machine->windows[n].last && machine->windows[n].first < address + size)
            return true;
    return false;
}

static void refresh_window(const struct machine *machine, struct plane *plane, uint64_t address,
                           uint64_t size)
{
    if (plane->kernel.holds_secret && is_in_window(machine, address, size))
        shadow_fill(&plane->shadow, address, 0xff, size);
}

static void apply_to_plane(struct machine *machine, struct plane *plane, enum marker kind,
                           uint64_t address, uint64_t size)
{
    struct shadow *shadow = &plane->shadow;
    switch (kind) {
    case MARKER_KERNEL_ARGUMENTS:
        if (arguments_are_secret(machine, plane, address, size))
            obey_secret(machine, plane);
        break;
    case MARKER_KERNEL_OBEYS:
        refresh_window(machine, plane, address, size);
        if (shadow_any(shadow, address, size))
            obey_secret(machine, plane);
        break;
    case MARKER_KERNEL_READ:
        plane->kernel.holds_secret |= shadow_any(shadow, address, size);
        plane->has_read_secret |= plane->kernel.holds_secret;
        note_any_read(plane, address, size);
        break;
    case MARKER_KERNEL_MAY_WRITE:
        if (plane->kernel.holds_secret)
            shadow_fill(shadow, address, 0xff, size);
        break;
    case MARKER_KERNEL_WRITE:
        shadow_fill(shadow, address, plane->kernel.holds_secret ? 0xff : 0, size);
        break;
    case MARKER_KERNEL_ANSWER:
        shadow_fill(shadow, address, plane->kernel.obeyed_secret ? 0xff : 0, size);
        break;
    default:
        fail("the recording holds an unknown marker");
    }
}

void kernel_apply_marker(struct machine *machine, enum marker kind, uint64_t address, uint64_t size)
{
    struct report *report = &machine->report;
    if (kind != MARKER_WINDOW) {
        report_forget_kinds(report);
        FOR_EACH_PLANE (plane, machine)
            apply_to_plane(machine, plane, kind, address, size);
        /* With other declassified values the call may move other bytes. */
        if (report->kinds[PLANE_VARYING] && !report->kinds[PLANE_SECRET])
            report_leak(report, PLANE_SECRET, machine->calling_site, LEAK_UNBOUNDED,
                        OBSERVER_COUNT);
    } else if (!size) {
        machine->window_count = 0;
    } else if (machine->window_count < MAX_WINDOWS) {
        machine->windows[machine->window_count++] = (struct window){address, address + size - 1};
    } else {
        fail("the recording is damaged");
    }
}

static void for_each_lane(struct machine *machine, const struct site *site, const uint64_t *words,
                          enum access_use use,
                          void (*visit)(struct machine *machine, uint64_t address, uint64_t size))
{
    for (const struct access *access = site->accesses; access < site->accesses + site->access_count;
         access++)
        for (unsigned lane = 0; access->use & use && lane < access->lanes; lane++)
            visit(machine, lane_address(access, words, lane), access->lane_size);
}

void windows_before_read(struct machine *machine, uint64_t address, uint64_t size)
{
    FOR_EACH_PLANE (plane, machine)
        refresh_window(machine, plane, address, size);
}

void windows_after_write(struct machine *machine, uint64_t address, uint64_t size)
{
    if (is_in_window(machine, address, size))
        FOR_EACH_PLANE (plane, machine)
            plane->kernel.holds_secret |= shadow_any(&plane->shadow, address, size);
}

void windows_before_site(struct machine *machine, const struct site *site, const uint64_t *words)
{
    for_each_lane(machine, site, words, USE_READ, windows_before_read);
}

void windows_after_site(struct machine *machine, const struct site *site, const uint64_t *words)
{
    for_each_lane(machine, site, words, USE_WRITE, windows_after_write);
}
