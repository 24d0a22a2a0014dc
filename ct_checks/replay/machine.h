/* The taint of the whole machine, which every part of the replay is given to work on. */
#ifndef ISOTRACE_MACHINE_H
#define ISOTRACE_MACHINE_H

#include "architecture.h"
#include "report.h"
#include "shadow.h"
#include "unread.h"

/* See kernel.h. */
struct kernel_taint {
    bool holds_secret;   /* so any data that it delivers may be secret */
    bool obeyed_secret;  /* so its own answers may be too */
    bool results_secret; /* and no finding stands for what its calls return */
};

struct plane {
    void *registers; /* laid out by the architecture */
    enum plane_number number;
    bool has_read_secret; /* from memory, since this was last cleared */
    struct kernel_taint kernel;
    struct shadow shadow;
    struct unread unread; /* is empty but in the plane of the secret */
};

/* Some of these bytes are secret. */
static inline void note_read(struct plane *plane, uint64_t address, uint64_t size)
{
    plane->has_read_secret = true;
    if (plane->unread.count || plane->unread.lacks_place)
        unread_remove(&plane->unread, address, size);
}

/* They may be. */
static inline void note_any_read(struct plane *plane, uint64_t address, uint64_t size)
{
    bool is_news = !plane->has_read_secret || plane->unread.count || plane->unread.lacks_place;
    if (is_news && shadow_any(&plane->shadow, address, size))
        note_read(plane, address, size);
}

/* Memory of the kernel's that the target has mapped. */
struct window {
    uint64_t first, last;
};

struct machine {
    const struct architecture *architecture;
    const void *rules;          /* each at its site's `rule_at` */
    struct shortcut *shortcuts; /* the stepper's own, for each site */
    struct report report;
    uint64_t heap_key; /* by which glibc knows a freed block; 0 if it has none */

    /* Of kernel.c. */
    const struct site *calling_site;
    unsigned window_count;
    struct window windows[MAX_WINDOWS];

    /* Of declassified.c: how many addresses an access may have, if each is to be followed. */
    uint64_t most_followed;

    struct origins *origins; /* null unless they are followed: see origins/origins.h */

    struct terms *terms;      /* null unless they are followed: see terms/terms.h */
    bool has_fixed_addresses; /* their terms say so of this instruction, whatever taint does */
    bool has_stored_anywhere; /* through a secret address that has too many values to follow */

    unsigned plane_count;
    struct plane planes[2];
};

/* Ends with the plane of the secret. */
#define FOR_EACH_PLANE(name, machine)                                                              \
    for (struct plane * (name) = &(machine)->planes[(machine)->plane_count - 1]; (name);           \
         (name) = (name) == (machine)->planes ? NULL : (name) - 1)

static inline const void *rule_of(const struct machine *machine, const struct site *site)
{
    return (const char *)machine->rules + site->rule_at;
}

/* `machine` must be all zeros. */
void machine_start(struct machine *machine, const struct architecture *architecture,
                   const struct site_table *table, const void *rules);

/* As a copy of the plane of the secret, unless it has begun already. */
void begin_varying_plane(struct machine *machine);

/* In every plane. */
void set_taint(struct machine *machine, uint64_t address, uint8_t bits, uint64_t size);

#endif
