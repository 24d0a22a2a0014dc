/* Turns a recorder's stream into the events of the observed call.
 *
 *   expand SUMMARY SITES STREAM NUMBERS [BASE START END]...
 *
 * NUMBERS holds the file's 32-bit number for each site of the table, with the flags below. Each
 * triple is a module, which covers BASE + START up to BASE + END; they are numbered from 2, since
 * the stack is 1.
 * SUMMARY receives the count of instructions and the stack's base. */
#include "event.h"
#include "traces/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define FIXED_ARGUMENTS 5
#define MAX_MODULES     1024
#define STACK_MODULE    1
#define STACK_BYTES     (8ULL << 20)
#define PAGE_BYTES      4096
#define RECENT_PAGES    256

#define IS_LEFT_OUT    (1U << 31) /* the site's events are */
#define SHOWS_ARRIVALS (1U << 30) /* a transfer to this site is not, wherever it comes from */

struct module {
    uint64_t base, start, end;
};

static struct reader reader;
static const uint32_t *site_numbers;
static struct module modules[MAX_MODULES];
static unsigned module_limit = STACK_MODULE + 1;
static uint64_t instructions;
static unsigned thread;

/* How each thread left its latest block. Where to shows only when it runs again. */
static struct departure {
    const struct site *site;
    enum flow flow;
} departures[MAX_THREADS];

/* Modules are made of whole pages, so all addresses of a page are stored at one distance. */
static struct recent_page {
    uint64_t number_plus_one, distance;
} recent_pages[RECENT_PAGES];

/* The sites that are shown and have events, in the table's order. */
static struct source {
    struct event event;       /* but for its value, if the site is just one plain read or write */
    const struct site *other; /* if it is not */
    unsigned first_word;      /* of its address, or of the other site, in its block */
} *sources;
static uint32_t *sources_before; /* each site of the table, and its end */
static size_t site_count;

static bool covers(const struct module *module, uint64_t offset)
{
    return offset >= module->start && offset < module->end;
}

static uint64_t look_up(uint64_t address)
{
    for (uint64_t n = STACK_MODULE; n < module_limit; n++)
        if (covers(&modules[n], address - modules[n].base))
            return n << MODULE_SHIFT | (address - modules[n].base);
    /* A wild prefetch may look like a stored address. The two swap, and so stay distinct. */
    uint64_t n = address >> MODULE_SHIFT, offset = address & low_bits(MODULE_SHIFT);
    return n < module_limit && covers(&modules[n], offset) ? modules[n].base + offset : address;
}

static inline uint64_t stored_address(uint64_t address)
{
    uint64_t page = address / PAGE_BYTES;
    struct recent_page *recent = &recent_pages[page % RECENT_PAGES];
    if (recent->number_plus_one != page + 1)
        *recent = (struct recent_page){page + 1, look_up(address) - address};
    return address + recent->distance;
}

static uint32_t number_of(const struct site *site)
{
    return site_numbers[site - reader.table->sites];
}

static void put(const struct site *site, enum event_kind kind, unsigned size, unsigned lane,
                uint64_t value)
{
    uint32_t number = number_of(site) & ~(IS_LEFT_OUT | SHOWS_ARRIVALS);
    put_event((struct event){number, size, kind, lane, value});
}

static void put_lanes(const struct site *site, const struct access *access, const uint64_t *words,
                      enum event_kind kind)
{
    uint64_t enabled = enabled_lanes(access, words);
    for (unsigned lane = 0; lane < access->lanes; lane++) {
        if (enabled >> lane & 1)
            put(site, kind, access->lane_size, lane,
                stored_address(lane_address(access, words, lane)));
        else
            put(site, EVENT_IDLE_LANE, access->lane_size, lane, 0);
    }
}

static void put_accesses(const struct site *site, const uint64_t *words, enum access_use use,
                         enum event_kind kind)
{
    for (unsigned n = 0; n < site->access_count; n++)
        if (site->accesses[n].use & use)
            put_lanes(site, &site->accesses[n], words, kind);
}

static void put_operand(const struct site *site, struct span span, const uint64_t *words)
{
    const uint8_t *bytes = (const uint8_t *)words + span.start;
    for (unsigned done = 0; done < span.size; done += 8) {
        unsigned size = span.size - done < 8 ? span.size - done : 8;
        uint64_t value = 0;
        for (unsigned i = 0; i < size; i++)
            value |= (uint64_t)bytes[done + i] << 8 * i;
        put(site, EVENT_OPERAND, size, 0, value);
    }
}

static __attribute__((noinline)) void put_site(const struct site *site, const uint64_t *words)
{
    if (site->flow == FLOW_REPEAT) {
        uint64_t count = words[site->accesses->enable_word];
        put(site, EVENT_REPEAT, 0, 0, count);
        if (!count)
            return;
    }
    put_accesses(site, words, USE_PREFETCH, EVENT_PREFETCH);
    put_accesses(site, words, USE_READ, EVENT_READ);
    put_accesses(site, words, USE_WRITE, EVENT_WRITE);
    for (unsigned n = 0; n < site->timed_count; n++)
        put_operand(site, site->timed[n], words);
}

static struct source source_of(const struct site *site)
{
    const struct access *access = site->accesses;
    unsigned word = site->run_event_words - site->event_words;
    if (site->access_count != 1 || site->timed_count || site->flow == FLOW_REPEAT ||
        access->lanes != 1 || !is_plain_access(access) ||
        (access->use != USE_READ && access->use != USE_WRITE))
        return (struct source){.other = site, .first_word = word};
    struct event event = {number_of(site) & ~SHOWS_ARRIVALS, access->lane_size,
                          access->use == USE_READ ? EVENT_READ : EVENT_WRITE, 0, 0};
    return (struct source){event, NULL, word + access->address_word};
}

static void list_sources(void)
{
    sources = zeroed(site_count + 1, sizeof *sources);
    sources_before = zeroed(site_count + 1, sizeof *sources_before);
    for (size_t n = 0, count = 0; n < site_count; sources_before[++n] = count) {
        const struct site *site = &reader.table->sites[n];
        if (site->event_words && !(number_of(site) & IS_LEFT_OUT))
            sources[count++] = source_of(site);
    }
}

/* Of the block, from `site` on. */
static __attribute__((flatten)) void put_sites(const struct record *block, const struct site *site)
{
    const struct site *all = reader.table->sites;
    const struct source *end = sources + sources_before[block->sites + block->count - all];
    for (const struct source *source = sources + sources_before[site - all]; source < end;
         source++) {
        if (source->other) {
            put_site(source->other, block->words + source->first_word);
        } else {
            struct event event = source->event;
            event.value = stored_address(block->words[source->first_word]);
            put_event(event);
        }
    }
    instructions += block->sites + block->count - site;
}

static void put_transfer(const struct site *from, enum flow flow, const struct site *to)
{
    static const enum event_kind kinds[] = {
        [FLOW_JUMP] = EVENT_BRANCH, [FLOW_CALL] = EVENT_CALL, [FLOW_RETURN] = EVENT_RETURN};
    if (flow != FLOW_NEXT && flow != FLOW_REPEAT &&
        (!(number_of(from) & IS_LEFT_OUT) || number_of(to) & SHOWS_ARRIVALS))
        put(from, kinds[flow], 0, 0, stored_address(to->address));
}

/* Its count is 0 at the end. */
static struct record next_block(void)
{
    for (;;) {
        struct record record = reader_next(&reader);
        if (record.count && record.sites + record.count > reader.table->sites + site_count)
            fail("the recording has a site without a number");
        if (record.count || record.marker == MARKER_END)
            return record;
        if (record.marker == MARKER_THREAD)
            thread = record.words[1] % MAX_THREADS;
    }
}

static const struct site *last_site(const struct record *block)
{
    return &block->sites[block->count - 1];
}

static struct record find_observed_call(void)
{
    struct record record;
    do
        record = reader_next(&reader);
    while (record.count || record.marker != MARKER_OBSERVE);
    do
        record = next_block();
    while (record.count && last_site(&record)->flow != FLOW_CALL);
    if (!record.count)
        fail("the recording ends before the observed call");
    return record;
}

static void put_observed_call(void)
{
    struct record block = find_observed_call();
    uint64_t frame = frame_of(&block, DETAIL_EVENTS);
    uint64_t stack_top = (frame | (PAGE_BYTES - 1)) + 1;
    modules[STACK_MODULE] = (struct module){stack_top - STACK_BYTES, 0, STACK_BYTES};

    bool has_returned = false;
    for (const struct site *site = last_site(&block); block.count; site = block.sites) {
        const struct site *last = last_site(&block);
        enum flow flow = flow_of(&block, DETAIL_EVENTS);
        /* Other threads may go on after the call has returned to the driver. */
        bool is_shown = thread || !has_returned;
        if (is_shown)
            put_sites(&block, site);
        departures[thread] = (struct departure){last, is_shown ? flow : FLOW_NEXT};
        has_returned |= flow == FLOW_RETURN && frame_of(&block, DETAIL_EVENTS) == frame;
        block = next_block();
        if (block.count)
            put_transfer(departures[thread].site, departures[thread].flow, block.sites);
    }
    if (!has_returned)
        fail("the recording ends inside the observed call");
    flush_events();
}

int main(int argc, char **argv)
{
    if (argc < FIXED_ARGUMENTS)
        fail("usage: expand SUMMARY SITES STREAM NUMBERS [BASE START END]...");
    for (int n = FIXED_ARGUMENTS; n + 2 < argc && module_limit < MAX_MODULES; n += 3)
        modules[module_limit++] =
            (struct module){strtoull(argv[n], NULL, 10), strtoull(argv[n + 1], NULL, 10),
                            strtoull(argv[n + 2], NULL, 10)};
    reader_open(&reader, map_file(argv[2]), argv[3], DETAIL_EVENTS);
    site_numbers = map_file(argv[4]);
    struct stat numbers;
    if (stat(argv[4], &numbers) != 0)
        fail("cannot open a table");
    site_count = numbers.st_size / sizeof *site_numbers;
    list_sources();
    start_events();
    put_observed_call();

    FILE *summary = fopen(argv[1], "w");
    if (!summary)
        fail("cannot write the summary");
    (void)fprintf(summary,
                  "{\"instructions\": %" PRIu64 ", \"stack\": [%" PRIu64 ", 0, %" PRIu64 "]}\n",
                  instructions, modules[STACK_MODULE].base, modules[STACK_MODULE].end);
    return fclose(summary) != 0;
}
