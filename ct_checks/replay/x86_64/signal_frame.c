#include "signal_frame.h"

#include <string.h>

/* A return address, a ucontext_t, a siginfo_t, and then the other registers in any layout. */
enum {
    SAVED_GPRS_AT = 48,
    SAVED_RIP_AT = SAVED_GPRS_AT + 8 * GPR_COUNT,
    SAVED_FLAGS_AT = SAVED_RIP_AT + 8,
    INFORMATION_AT = 312,
    OTHERS_AT = INFORMATION_AT + 128,
};

static const uint8_t saved_order[GPR_COUNT] = {R8,  R9,  R10, R11, 12,  13,  14,  15,
                                               RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP};

static bool any_register_is_secret(const struct cpu *cpu)
{
    uint8_t taint = 0;
    for (unsigned n = 0; n < REGISTER_BYTES; n++)
        taint |= cpu->registers[n];
    return taint || cpu->flags & ALL_FLAGS;
}

void write_signal_frame(struct plane *plane, uint64_t frame, uint64_t size)
{
    static const enum gpr arguments[] = {RDI, RSI, RDX};
    struct cpu *cpu = plane->registers;
    struct shadow *shadow = &plane->shadow;
    shadow_fill(shadow, frame, 0, size);
    if (any_register_is_secret(cpu))
        shadow_fill(shadow, frame + OTHERS_AT, 0xff, size - OTHERS_AT);
    if (plane->kernel.obeyed_secret)
        shadow_fill(shadow, frame + INFORMATION_AT, 0xff, OTHERS_AT - INFORMATION_AT);
    if (cpu->flags & ALL_FLAGS)
        shadow_fill(shadow, frame + SAVED_FLAGS_AT, 0xff, 8);
    for (unsigned n = 0; n < 8 * GPR_COUNT; n++)
        shadow_fill(shadow, frame + SAVED_GPRS_AT + n,
                    cpu->registers[GPR_AT(saved_order[n / 8]) + n % 8], 1);
    for (unsigned n = 0; n < sizeof arguments / sizeof *arguments; n++)
        memset(cpu->registers + GPR_AT(arguments[n]), 0, 8);
    cpu->ranged_gprs = 0;
}

bool read_signal_frame(struct plane *plane, uint64_t frame)
{
    struct cpu *cpu = plane->registers;
    for (unsigned n = 0; n < GPR_COUNT; n++)
        shadow_read(&plane->shadow, frame + SAVED_GPRS_AT + 8 * n,
                    cpu->registers + GPR_AT(saved_order[n]), 8);
    if (!(cpu->flags & ALL_FLAGS) && shadow_any(&plane->shadow, frame + SAVED_FLAGS_AT, 8))
        cpu->flags = ALL_FLAGS;
    cpu->ranged_gprs = 0;
    return shadow_any(&plane->shadow, frame + SAVED_RIP_AT, 8);
}
