#include "memory.h"

/* Beyond the first, a store through a secret address is a leak to every observer anyway. Where
 * nobody observes it, one beyond the second counts as a branch. */
#define MAX_SMEARED_STORE      4095
#define MAX_SMEARED_UNOBSERVED (1 << 20)

void load_taint(struct plane *plane, struct bits address, uint8_t *taint, size_t size)
{
    shadow_read(&plane->shadow, address.value, taint, size);
    note_any_read(plane, address.value, size);
    if (address.taint)
        memset(taint, 0xff, size);
}

bool smear_store(struct machine *machine, struct plane *plane, struct bits address,
                 const struct range *bounds, size_t size)
{
    uint64_t widest = machine->report.is_observed ? MAX_SMEARED_STORE : MAX_SMEARED_UNOBSERVED;
    if (!address.taint || machine->has_fixed_addresses)
        return false;
    if (bounds->high - bounds->low > widest) {
        shadow_fill(&plane->shadow, address.value, 0xff, size);
        machine->has_stored_anywhere = true;
    } else {
        shadow_fill(&plane->shadow, bounds->low, 0xff, bounds->high - bounds->low + size);
    }
    return true;
}
