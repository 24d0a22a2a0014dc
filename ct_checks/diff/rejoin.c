/* The two runs step ahead in turn, each passing over the calls it makes, until one reaches a
 * place that the other has been in. */
#include "rejoin.h"

#include "threads.h"

#define PLACE_SLOTS (1 << 16)
#define MAX_PLACES  (PLACE_SLOTS / 2)

struct place {
    uint64_t search; /* the slot is free unless this is the current search */
    uint64_t address;
    int64_t depth;
    uint64_t position[2]; /* 0 until that run has been here */
};

struct walker {
    struct reader *reader;
    int64_t depth, shallowest; /* relative to the call in which the runs parted */
    bool has_ended;
};

static struct place places[PLACE_SLOTS];
static uint64_t search;
static unsigned place_count;

static struct place *place_of(uint64_t address, int64_t depth)
{
    for (uint64_t slot = mix(address, depth);; slot++) {
        struct place *place = &places[slot % PLACE_SLOTS];
        if (place->search != search) {
            *place = (struct place){search, address, depth, {0, 0}};
            place_count++;
        }
        if (place->address == address && place->depth == depth)
            return place;
    }
}

/* The next block that is not inside a call made since the parting, or null at the end. */
static struct place *step(struct walker *walker)
{
    while (!walker->has_ended) {
        struct record record = next_in_thread(walker->reader);
        walker->has_ended = !record.count && record.marker == MARKER_END;
        if (!record.count)
            continue;
        const struct site *last = &record.sites[record.count - 1];
        int64_t depth = walker->depth;
        enum flow flow = flow_of(&record, DETAIL_EVENTS);
        walker->depth += (flow == FLOW_CALL) - (flow == FLOW_RETURN);
        if (depth <= walker->shallowest) {
            walker->shallowest = depth;
            return place_of(last->address, depth);
        }
    }
    return NULL;
}

void find_meeting(struct reader *readers[2], uint64_t meeting[2])
{
    struct walker walkers[2] = {{.reader = readers[0]}, {.reader = readers[1]}};
    search++;
    place_count = 0;
    meeting[0] = meeting[1] = NO_MEETING;
    for (unsigned turn = 0; !(walkers[0].has_ended && walkers[1].has_ended); turn ^= 1) {
        struct place *place = step(&walkers[turn]);
        if (place_count >= MAX_PLACES)
            return;
        if (!place || place->position[turn])
            continue;
        place->position[turn] = reader_position(readers[turn]);
        if (place->position[turn ^ 1]) {
            meeting[0] = place->position[0];
            meeting[1] = place->position[1];
            return;
        }
    }
}
