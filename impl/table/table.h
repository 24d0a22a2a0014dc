/* Layouts of the table of powers. Writing is at a public index. Reading is at secret ones, and
 * what a read reveals of them is the difference between the layouts. */
#ifndef MODEXP_TABLE_H
#define MODEXP_TABLE_H

#include "../limbs.h"

/* With this alignment no row of a scattered table straddles a page, or a line that it could fit. */
#define TABLE_ALIGNMENT 4096

struct modexp_table {
    limb *memory; /* entries * entry_limbs limbs, at TABLE_ALIGNMENT */
    size_t entries;
    size_t entry_limbs; /* of all lanes; whole blocks */
};

/* How many windows one sweep serves. Their sums and indices fill the 16 vector registers. */
#define SWEEP_WINDOWS 3

/* Takes one index for each lane and an output that is aligned as a residue is. */
typedef void modexp_read_fn(limb *value, const struct modexp_table *table, const limb *indices);

/* The last two are named modexp_<name>_read and modexp_<name>_sweep. */
struct modexp_layout {
    const char *name;
    void (*write)(const struct modexp_table *table, size_t index, const limb *value);
    void (*read_public)(limb *value, const struct modexp_table *table, size_t index);
    modexp_read_fn *read;
    modexp_read_fn
        *sweep; /* SWEEP_WINDOWS reads in one pass, with consecutive arguments; or null */
};

/* One lane. Entries lie one after another, and a read loads only its own. */
extern const struct modexp_layout modexp_plain_layout;
void modexp_write_in_order(const struct modexp_table *table, size_t index, const limb *value);
void modexp_read_in_order(limb *value, const struct modexp_table *table, size_t index);

/* One lane. Row i holds piece i of every entry, so the index is in each load's low address bits. */
extern const struct modexp_layout modexp_byte_layout;
extern const struct modexp_layout modexp_word_layout;
extern const struct modexp_layout modexp_dword_layout;
extern const struct modexp_layout modexp_qword_layout;

/* Silent: entries lie one after another, and a read loads them all. */
extern const struct modexp_layout modexp_masked_layout;
extern const struct modexp_layout modexp_masked_avx2_layout;
extern const struct modexp_layout modexp_masked_avx2_spread_layout;
extern const struct modexp_layout modexp_masked_avx512_spread_layout;
extern const struct modexp_layout modexp_masked_avx2x2_spread_layout;   /* 2 lanes */
extern const struct modexp_layout modexp_masked_avx512x2_spread_layout; /* 2 lanes */
extern const struct modexp_layout modexp_masked_ifma_layout;            /* 8 lanes */
extern const struct modexp_layout modexp_masked_avx2_digits_layout;     /* 4 lanes */
extern const struct modexp_layout modexp_masked_avx512_digits_layout;   /* 8 lanes */
extern const struct modexp_layout modexp_masked_avx512_layout;          /* 8 lanes */
extern const struct modexp_layout modexp_masked_avx512x16_layout;       /* 16 lanes */

#endif
