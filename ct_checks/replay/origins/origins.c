#include "origins.h"

#include <string.h>

void origins_start(struct machine *machine, bool shows_kept)
{
    struct origins *origins = machine->origins = zeroed(1, sizeof *origins);
    labels_start(&origins->labels, machine);
    machine->planes[PLANE_SECRET].shadow.fills = &origins->fills;
    if (shows_kept)
        text_open(&origins->kept);
}

void origins_begin_stream(struct origins *origins, bool is_setup)
{
    origins->labels.calls.stack.depth = 0;
    origins->labels.calls.stack.previous = NULL;
    origins->awaits_secret = !is_setup;
}

bool label_fills(struct origins *origins, struct label label)
{
    struct fills *fills = &origins->fills;
    bool any = fills->count;
    for (; fills->count; fills->count--)
        add_memory_label(&origins->labels, fills->extents[fills->count - 1].address,
                         fills->extents[fills->count - 1].size, label);
    return any;
}

void note_origin(struct origins *origins, struct leak *leak, const struct trail *trail)
{
    static const struct trail unknown = {ALL_INPUTS, false, 1, {INPUT_NODE}};
    const struct graph *graph = &origins->labels.graph;
    trail = trail && trail->inputs ? trail : &unknown;
    if (!leak->origin) {
        leak->origin = zeroed(1, sizeof *leak->origin);
        *leak->origin = (struct origin){origins->newest, leak, {0}, nearest_of(graph, trail)};
        origins->newest = leak->origin;
    }
    for (unsigned n = 0; n < trail->count; n++)
        add_to_trail(&origins->labels.sets, &leak->origin->trail,
                     (struct label){trail->inputs, base_of(graph, trail->nodes[n])});
}

void note_unknown_origins(struct machine *machine)
{
    for (struct report *report = &machine->report; report->noted_count; report->noted_count--)
        note_origin(machine->origins, report->noted[report->noted_count - 1], NULL);
}

/* `first` is what inputs.h returned for these bytes. */
static void label_input(struct labels *labels, uint64_t address, uint64_t size, input_set first)
{
    for (uint64_t done = 0, count; done < size; done += count) {
        count = size - done;
        struct label *stored = labels_in_memory(labels, address + done, &count, true);
        for (uint64_t n = 0; stored && n < count; n++)
            stored[n] = (struct label){first == ALL_INPUTS ? first : first + done + n, INPUT_NODE};
    }
}

static void mark(struct origins *origins, enum input_kind kind, uint64_t address, uint64_t size)
{
    for (uint64_t done = 0, count; done < size; done += count) {
        count = size - done;
        input_set first = add_marked(&origins->inputs, kind, address + done, &count);
        label_input(&origins->labels, address + done, count, first);
    }
}

/* A byte that is secret already goes on depending on what it did. */
static void mark_classified(struct origins *origins, uint64_t address, uint64_t size)
{
    struct labels *labels = &origins->labels;
    for (uint64_t done = 0, count; done < size; done += count) {
        count = size - done;
        input_set first = add_marked(&origins->inputs, INPUT_CLASSIFIED, address + done, &count);
        if (first == ALL_INPUTS || !shadow_any(&labels->secret->shadow, address + done, count)) {
            label_input(labels, address + done, count, first);
            continue;
        }
        for (uint64_t n = 0; n < count; n++) {
            input_set old = inputs_in_memory(labels, address + done + n, 1);
            label_input(labels, address + done + n, 1, united(&labels->sets, old, first + n));
        }
    }
}

static void apply_name(struct origins *origins, uint64_t address, uint64_t size)
{
    if (shadow_any(&origins->labels.secret->shadow, address, size))
        label_input(&origins->labels, address, size,
                    add_named(&origins->inputs, &origins->name, size));
    else
        promise_name(&origins->inputs, &origins->name, address, size);
}

static void move(struct labels *labels, uint64_t to, uint64_t size, uint64_t from)
{
    for (uint64_t done = 0, count; done < size; done += count) {
        count = size - done;
        const struct label *old = labels_in_memory(labels, from + done, &count, false);
        struct label *moved = labels_in_memory(labels, to + done, &count, old);
        if (moved && old)
            memmove(moved, old, count * sizeof *moved);
        else if (moved)
            memset(moved, 0, count * sizeof *moved);
    }
}

/* After a branch in isotrace_prepare, any input may have chosen a byte of the secret. One that has
 * been named is an input by itself. */
static void begin_observing(struct origins *origins)
{
    struct fills *fills = &origins->fills;
    size_t kept = 0;
    for (size_t n = 0; n < fills->count; n++) {
        uint64_t one = 1;
        const struct label *label =
            labels_in_memory(&origins->labels, fills->extents[n].address, &one, false);
        if (!label || !is_named_byte(&origins->inputs, label->inputs))
            fills->extents[kept++] = fills->extents[n];
    }
    fills->count = kept;
    origins->labels.graph.first_observed = origins->labels.graph.node_count;
}

static void show_kept(struct origins *origins, uint64_t address, uint64_t size)
{
    FILE *out = origins->kept.out;
    for (uint64_t at = address; out && at - address < size; at++) {
        (void)fputs(ftell(out) ? ", " : "", out);
        print_input_set(out, &origins->labels.sets, inputs_in_memory(&origins->labels, at, 1));
    }
}

void origins_before_marker(struct origins *origins, const struct record *marker)
{
    uint64_t address = marker->words[0], size = marker->words[1], detail = marker->words[2];
    bool marks = marker->marker == MARKER_TAINT || marker->marker == MARKER_SET_TAINT;
    if (!marks || !(uint8_t)detail || origins->awaits_secret)
        return;
    if (detail & TAINT_IS_RANDOM)
        mark(origins, INPUT_RANDOMNESS, address, size);
    else
        mark_classified(origins, address, size);
}

void origins_apply_marker(struct machine *machine, const struct record *marker)
{
    struct origins *origins = machine->origins;
    uint64_t address = marker->words[0], size = marker->words[1], detail = marker->words[2];
    char *name = origins->name.text;
    switch (marker->marker) {
    case MARKER_TAINT:
    case MARKER_SET_TAINT:
        origins->fills.count = 0;
        break;
    case MARKER_SECRET:
        origins->fills.count = 0;
        origins->awaits_secret = false;
        mark(origins, INPUT_SECRET, address, size);
        break;
    case MARKER_NAME_TEXT:
        memmove(name, name + NAME_TEXT_BYTES, NAME_BYTES - NAME_TEXT_BYTES);
        memcpy(name + NAME_BYTES - NAME_TEXT_BYTES, marker->words, NAME_TEXT_BYTES);
        break;
    case MARKER_NAME:
        apply_name(origins, address, size);
        break;
    case MARKER_MOVE:
        move(&origins->labels, address, size, detail);
        break;
    case MARKER_KEEP:
        show_kept(origins, address, size);
        break;
    case MARKER_OBSERVE:
        begin_observing(origins);
        break;
    default:
        call_stack_follow(&origins->labels.calls.stack, marker);
    }
    /* What comes back from the kernel is not told apart. */
    label_fills(origins, (struct label){ALL_INPUTS, INPUT_NODE});
    note_unknown_origins(machine);
    if (marker->marker == MARKER_KERNEL_ARGUMENTS || marker->marker == MARKER_KERNEL_OBEYS)
        memset(&origins->labels.registers[machine->architecture->syscall_result], 0,
               8 * sizeof(struct label));
}
