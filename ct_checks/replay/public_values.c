#include "public_values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Of a register that holds a size, only these are read: the rest may be no part of an int. */
#define SIZE_BYTES 4

static bool any_taint(const struct plane *plane, unsigned at, unsigned size)
{
    static const uint8_t public[8];
    return memcmp((const uint8_t *)plane->registers + at, public, size) != 0;
}

/* As declassify_memory. */
static bool declassify_register(struct machine *machine, struct marks *marks, unsigned at,
                                unsigned size)
{
    struct plane *secret = &machine->planes[PLANE_SECRET];
    struct plane *varying = &machine->planes[PLANE_VARYING];
    bool was_secret = any_taint(secret, at, size);
    begin_declassifying(machine, marks, was_secret);
    if (machine->report.has_branched) {
        memset((uint8_t *)varying->registers + at, 0xff, size);
        machine->architecture->forget_values(varying->registers);
    }
    if (was_secret) {
        memset((uint8_t *)secret->registers + at, 0, size);
        machine->architecture->forget_values(secret->registers);
    }
    return was_secret;
}

static void apply(struct public_values *values, struct machine *machine, struct marks *marks,
                  const struct awaited *call)
{
    const struct architecture *architecture = machine->architecture;
    const struct public_value *value = call->value;
    unsigned at = value->what == PUBLIC_RESULT ? architecture->call_result
                                               : architecture->call_arguments[value->argument];
    values->calls[value->entry]++;
    values->secret_calls[value->entry] +=
        value->what >= PUBLIC_BUFFER_AT_ENTRY
            ? declassify_memory(machine, marks, call->address, call->size, 0)
            : declassify_register(machine, marks, at, value->size);
}

static uint8_t *argument_taint(struct machine *machine, enum plane_number plane,
                               const struct public_value *value)
{
    return (uint8_t *)machine->planes[plane].registers +
           machine->architecture->call_arguments[value->argument];
}

/* A compiler that knows the register to be left alone may keep the caller's variable in it. */
static void restore_argument(struct machine *machine, const struct awaited *call)
{
    FOR_EACH_PLANE (plane, machine) {
        uint8_t *taint = argument_taint(machine, plane->number, call->value);
        for (unsigned n = 0; n < call->value->size; n++)
            taint[n] |= call->taint[n];
        machine->architecture->forget_values(plane->registers);
    }
}

/* Where the pointer or the size varies, other runs would declassify other bytes. */
static void find_buffer(struct machine *machine, struct awaited *call, const uint64_t *arguments)
{
    const struct public_value *value = call->value;
    const uint16_t *registers = machine->architecture->call_arguments;
    call->address = arguments[value->argument] + value->offset;
    call->size = value->size ? value->size : (uint32_t)arguments[value->size_argument];
    if (call->size > INT32_MAX)
        fail("a [[target.declassify]] entry is given a size of 2 GiB or more: a negative length?");
    bool varies = false;
    FOR_EACH_PLANE (plane, machine)
        varies |= any_taint(plane, registers[value->argument], 8) ||
                  (!value->size && any_taint(plane, registers[value->size_argument], SIZE_BYTES));
    if (varies)
        report_leak(&machine->report, PLANE_SECRET, machine->report.last_site, LEAK_UNBOUNDED,
                    OBSERVER_COUNT);
}

/* A tail call returns for the call before it. If that was not recorded, nothing is awaited. */
static void await_return(struct public_values *values, struct awaited call)
{
    size_t depth = values->stack.depth;
    while (depth && values->stack.frames[depth - 1].site->flow != FLOW_CALL)
        depth--;
    if (!depth)
        return;
    const struct frame *frame = &values->stack.frames[depth - 1];
    call.frame = frame->address;
    call.return_address = frame->site->address + frame->site->length;
    if (values->awaited.count == values->awaited.capacity) {
        values->awaited.capacity = 2 * values->awaited.capacity + 16;
        struct awaited *more =
            realloc(values->awaited.calls, values->awaited.capacity * sizeof *more);
        if (!more)
            fail("out of memory");
        values->awaited.calls = more;
    }
    values->awaited.calls[values->awaited.count++] = call;
}

static void enter(struct public_values *values, struct machine *machine, struct marks *marks,
                  const struct record *block)
{
    const struct site_table *table = machine->report.table;
    for (uint32_t n = 0; n < table->public_value_count; n++) {
        struct awaited call = {.value = &table->public_values[n]};
        enum public_part what = call.value->what;
        if (call.value->function != block->sites->address)
            continue;
        if (what >= PUBLIC_BUFFER_AT_ENTRY)
            find_buffer(machine, &call, arguments_of(block->sites, block->words));
        if (what == PUBLIC_ARGUMENT)
            memcpy(call.taint, argument_taint(machine, PLANE_SECRET, call.value), call.value->size);
        if (what == PUBLIC_ARGUMENT || what == PUBLIC_BUFFER_AT_ENTRY)
            apply(values, machine, marks, &call);
        if (what != PUBLIC_BUFFER_AT_ENTRY)
            await_return(values, call);
    }
}

/* After a call or a return in `frame`, no call that was made there or deeper is running. Those
 * that a longjmp or an exception has ended did not come back to their return address. */
static void leave(struct public_values *values, struct machine *machine, struct marks *marks,
                  uint64_t frame, uint64_t returned_to)
{
    while (values->awaited.count &&
           values->awaited.calls[values->awaited.count - 1].frame <= frame) {
        const struct awaited *call = &values->awaited.calls[values->awaited.count - 1];
        if (returned_to && call->frame == frame && call->return_address != returned_to)
            break; /* a call within it has returned */
        values->awaited.count--;
        if (call->frame != frame || call->return_address != returned_to)
            continue;
        if (call->value->what == PUBLIC_ARGUMENT)
            restore_argument(machine, call);
        else
            apply(values, machine, marks, call);
    }
}

void public_values_before_block(struct public_values *values, struct machine *machine,
                                struct marks *marks, const struct record *block)
{
    enum flow flow = values->stack.previous_flow;
    if (flow == FLOW_RETURN || (flow == FLOW_CALL && !call_stack_nests(&values->stack)))
        leave(values, machine, marks, values->stack.previous_frame,
              flow == FLOW_RETURN ? block->sites->address : 0);
    /* A jump back to the first instruction of a function that is running does not enter it. */
    if (call_stack_enter(&values->stack, machine->report.table, block, DETAIL_VALUES))
        enter(values, machine, marks, block);
}

void public_values_print(const struct public_values *values, const struct site_table *table)
{
    printf("\"declassified\": [");
    for (uint32_t n = 0; n < table->entry_count; n++)
        printf("%s[%" PRIu64 ", %" PRIu64 "]", n ? ", " : "", values->calls[n],
               values->secret_calls[n]);
    printf("]");
}
