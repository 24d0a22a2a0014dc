/* Reading a recorded stream block by block, and what each site touched. */
#ifndef ISOTRACE_READER_H
#define ISOTRACE_READER_H

#include "stream.h"

#include <stdbool.h>
#include <stddef.h>

#define READER_WORDS (1 << 15)

struct reader {
    const struct site_table *table;
    enum detail detail;
    int file;
    uint64_t buffer_position; /* of words[0] in the stream */
    size_t next, filled_bytes;
    uint64_t words[READER_WORDS];
};

/* A block if `count` is not 0, else a marker. `words` is valid until the next read. */
struct record {
    const struct site *sites;
    uint32_t count;
    enum marker marker;
    const uint64_t *words; /* the probed words, or the marker's address, size and detail */
};

/* Every failure here ends the process with a message. */
_Noreturn void fail(const char *message);
const void *map_file(const char *path);
void *zeroed(size_t count, size_t size);

void reader_open(struct reader *reader, const struct site_table *table, const char *path,
                 enum detail detail);
bool reader_is_empty(struct reader *reader);

/* A whole stream ends with MARKER_END; reading past the file's end is a failure. */
struct record reader_next(struct reader *reader);

/* Only for streams in regular files. */
uint64_t reader_position(const struct reader *reader);
void reader_seek(struct reader *reader, uint64_t position);

/* Where lane `lane` of the access starts. */
uint64_t lane_address(const struct access *access, const uint64_t *words, unsigned lane);

/* A bit for each lane that takes part. */
uint64_t enabled_lanes(const struct access *access, const uint64_t *words);

/* Those of one of the block's sites. */
static inline const uint64_t *words_of(const struct record *block, const struct site *site,
                                       enum detail detail)
{
    return block->words + (detail == DETAIL_VALUES ? site->run_value_words - site->value_words
                                                   : site->run_event_words - site->event_words);
}

/* The frame of the call or the return that ends this block: see `frame_word`. */
static inline uint64_t frame_of(const struct record *block, enum detail detail)
{
    const struct site *last = &block->sites[block->count - 1];
    return words_of(block, last, detail)[last->frame_word];
}

/* How the block was left. */
static inline enum flow flow_of(const struct record *block, enum detail detail)
{
    enum flow flow = block->sites[block->count - 1].flow;
    return (flow == FLOW_CALL || flow == FLOW_RETURN) && !frame_of(block, detail) ? FLOW_JUMP
                                                                                  : flow;
}

static inline bool is_plain_access(const struct access *access)
{
    return access->offset == OFFSET_CONTIGUOUS && access->enable == ENABLE_ALWAYS;
}

static inline uint64_t low_bits(unsigned count)
{
    return count >= 64 ? ~0ULL : (1ULL << count) - 1;
}

#endif
