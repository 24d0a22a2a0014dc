/* Where the secret of each leak came from. It is followed beside the taint, only when asked for,
 * and changes none of it. The architecture's stepper moves the labels through instructions. */
#ifndef ISOTRACE_ORIGINS_H
#define ISOTRACE_ORIGINS_H

#include "ct_checks/replay/json.h"
#include "inputs.h"
#include "labels.h"

struct origin {
    struct origin *next;
    struct leak *leak;
    struct trail trail; /* of every time that it was met */
    uint32_t first_node;
};

struct origins {
    struct labels labels;
    struct inputs inputs;
    struct name name; /* for the next MARKER_NAME */
    bool awaits_secret;
    struct fills fills;
    struct text kept; /* if it has been opened: the inputs of each byte given to isotrace_keep */
    struct origin *newest;
};

/* Sets machine->origins. */
void origins_start(struct machine *machine, bool shows_kept);

void origins_begin_stream(struct origins *origins, bool is_setup);

/* Before and after the marker is applied to the taint. */
void origins_before_marker(struct origins *origins, const struct record *marker);
void origins_apply_marker(struct machine *machine, const struct record *marker);

/* Gives `label` to the bytes that have been filled with taint since the last call, beside the one
 * that they had. Returns whether there were any. */
bool label_fills(struct origins *origins, struct label label);

/* Without a trail, the leak depends on every input. */
void note_origin(struct origins *origins, struct leak *leak, const struct trail *trail);

/* So for all that have just been reported. */
void note_unknown_origins(struct machine *machine);

#endif
