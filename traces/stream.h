/* What a recorder writes: 64-bit words that only make sense beside its site table.
 *
 * A block word names consecutive sites and is followed by their probed words.
 * A marker is four words: its kind, an address, a size and a detail. */
#ifndef ISOTRACE_STREAM_H
#define ISOTRACE_STREAM_H

#include "sites.h"

#define MARKER_BIT      (1ULL << 63)
#define MARKER_WORDS    4
#define MAX_BLOCK_WORDS (1 + MAX_RUN_LENGTH * MAX_SITE_WORDS)
#define BLOCK_COUNT_ONE (1ULL << 32)

#define MAX_WINDOWS 256
#define MAX_THREADS 1024 /* at a time: the number of one that has ended is used again */

#define TAINT_IS_RANDOM 0x100 /* in the detail of a MARKER_TAINT */
/* In that of a MARKER_TAINT or MARKER_SET_TAINT for which the target asked. The position of its
 * first byte among the marked bytes (see marked.c) is the detail >> MARKED_POSITION_SHIFT. */
#define TAINT_IS_MARKED       0x200
#define MARKED_POSITION_SHIFT 16

#define NAME_TEXT_BYTES 24
#define NAME_BYTES      (2 * NAME_TEXT_BYTES)

/* How much a recorder takes down. Each level includes the one before. */
enum detail {
    DETAIL_NONE,
    DETAIL_HASH,   /* one word that differs if the events do */
    DETAIL_EVENTS, /* blocks, addresses and variable-latency operands */
    DETAIL_VALUES, /* and the operand values that taint rules need */
};

enum marker {
    MARKER_TAINT,      /* detail's low byte: the bits that are secret in each of these bytes */
    MARKER_DECLASSIFY, /* detail: a digest of the bytes */
    MARKER_SECRET,     /* where the secret lies, after its MARKER_TAINTs */
    MARKER_OBSERVE,
    MARKER_KEEP,
    MARKER_KERNEL_READ,  /* the kernel took these bytes as data */
    MARKER_KERNEL_WRITE, /* the kernel delivered these bytes as data */
    MARKER_MOVE,         /* the kernel moved these bytes here; detail: from where */
    MARKER_END,
    MARKER_QUERY,            /* a whole program waits for the taint of these bytes */
    MARKER_KERNEL_MAY_WRITE, /* it may have delivered data in any of these bytes */
    MARKER_KERNEL_OBEYS,     /* these bytes decide what the system call does */
    MARKER_KERNEL_ARGUMENTS, /* so do these: a bit for each of 32 bits, then for each of 64 */
    MARKER_KERNEL_ANSWER,    /* the kernel wrote these bytes of its own */
    MARKER_WINDOW,           /* a window (see mappings.c); with size 0, the list starts afresh */
    MARKER_HEAP_KEY,         /* detail: the key by which glibc knows a freed block */
    MARKER_SET_TAINT,        /* as MARKER_TAINT, but the other bits are declassified */
    MARKER_EXTENT,           /* these words say which bytes the next request marks */
    MARKER_NAME_TEXT,        /* its three words are the next bytes of a name */
    MARKER_NAME,             /* the latest NAME_BYTES of those, up to a zero, name these bytes */
    MARKER_THREAD,           /* two numbers: the thread that has been running, and the next */
    MARKER_NEW_THREAD,       /* the thread of this number starts as a copy of the running one */
    MARKER_HANDLER,          /* a signal's handler is entered, with these bytes as its frame */
    MARKER_HANDLER_RETURN,   /* the kernel restores the registers from the frame here */
};

static inline uint32_t block_first_site(uint64_t word)
{
    return (uint32_t)word;
}

static inline uint32_t block_site_count(uint64_t word)
{
    return (uint32_t)(word >> 32);
}

/* One step of every digest. The shift keeps differences in high bits from cancelling. */
#define MIX_FACTOR 0x9e3779b97f4a7c15ULL
#define MIX_SHIFT  29

static inline uint64_t mix(uint64_t digest, uint64_t word)
{
    digest = (digest + word) * MIX_FACTOR;
    return digest ^ digest >> MIX_SHIFT;
}

#endif
