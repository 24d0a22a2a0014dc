/* In place of event.c: keeps no events, only digests of what each observer sees of them.
 *
 * Standard input is a file with a word for each site, which stands for it in the digests.
 * Standard output receives a struct digests for the whole trace, and then one for each site.
 * analysis/isotrace/leakage/digests.py reads them. */
#include "ct_checks/common/observer.h"
#include "event.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first two are odd and so is the sum of the last two: no bit of a single field is lost. */
#define SHAPE_FACTOR 0xc2b2ae3d27d4eb4fULL
#define FIRST_FACTOR 0xd6e8feb86659fd93ULL
#define LAST_FACTOR  0xa0761d6478bd642eULL

struct digests {
    uint64_t name, events;
    uint64_t kinds; /* a bit for each that occurred */
    uint64_t seen[OBSERVER_COUNT];
};

static struct digests whole, *sites;
static size_t site_count;

void start_events(void)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0)
        fail("cannot read the sites");
    site_count = status.st_size / sizeof sites->name;
    sites = zeroed(site_count, sizeof *sites);
    for (size_t n = 0; n < site_count; n++) {
        if (fread(&sites[n].name, sizeof sites->name, 1, stdin) != 1)
            fail("cannot read the sites");
        sites[n].name = mix(1, sites[n].name);
    }
}

static inline void add(struct digests *site, unsigned observer, uint64_t token)
{
    site->seen[observer] = mix(site->seen[observer], token);
    whole.seen[observer] = mix(whole.seen[observer], token);
}

void put_event(struct event event)
{
    if (event.site >= site_count)
        fail("an event has an unknown site");
    struct digests *site = &sites[event.site];
    uint64_t shape = event.size | (uint32_t)event.kind << 16 | (uint32_t)event.lane << 24;
    uint64_t common = site->name + shape * SHAPE_FACTOR;
    uint64_t first = event.value, last = first + (event.size ? event.size - 1 : 0);
    if (event.kind <= EVENT_PREFETCH) {
#pragma GCC unroll 4
        for (unsigned n = 0; n < OBSERVER_COUNT; n++) {
            unsigned shift = observer_shifts[n];
            add(site, n, common + (first >> shift) * FIRST_FACTOR + (last >> shift) * LAST_FACTOR);
        }
    } else {
#pragma GCC unroll 4
        for (unsigned n = 0; n < OBSERVER_COUNT; n++)
            add(site, n, common + first * FIRST_FACTOR);
    }
    site->events++;
    site->kinds |= 1U << event.kind;
}

void flush_events(void)
{
    for (size_t n = 0; n < site_count; n++)
        whole.events += sites[n].events;
    if (fwrite(&whole, sizeof whole, 1, stdout) != 1 ||
        fwrite(sites, sizeof *sites, site_count, stdout) != site_count || fflush(stdout) != 0)
        fail("cannot pass the digests on");
}
