/* Block Product Scanning (Buhrow, Gilbert and Haider, "Parallel Modular Multiplication Using
 * 512-bit Advanced Vector Instructions"), for any kind of digit.
 *
 * BLOCK neighbouring columns of the product are summed at a time, one block of BLOCK x BLOCK digit
 * products after another, and Montgomery's reduction is folded into the same columns. With blocks
 * of 1 this is Finely Integrated Product Scanning. Branches depend on the length alone.
 *
 * The file that includes this one defines:
 *
 *     SCAN_INLINE  the attributes of a function
 *     BLOCK        digits; 1, 2 or 4
 *     PASSES       how many numbers share the stored digits, each taking a pass of its own
 *     digit, struct column, struct carry, and the operations on them that are called below
 */
#ifndef MODEXP_SCANNING_H
#define MODEXP_SCANNING_H

#define EACH_IN_BLOCK _Pragma("GCC unroll 4")

/* Which products x[r] * y[c - r] a block gives to its columns c. */
enum shape {
    FULL,
    LOW_EDGE,    /* y starts at y[0] */
    HIGH_EDGE,   /* y ends before y[0] */
    EVEN_MIDDLE, /* of a square, y = x: those below the diagonal */
    ODD_MIDDLE,  /* the same for y = x + BLOCK */
    LAST_MIDDLE, /* the same, and y ends before y[0] */
};

struct scan {
    const digit *modulus;
    digit *quotient; /* its finished blocks are overwritten with the result */
    size_t blocks;
    digit negated_inverse[PASSES];
    struct carry pending[PASSES]; /* from the finished columns; 0 or 1 at the end */
};

SCAN_INLINE bool has_product(enum shape shape, int r, int c)
{
    const bool is_below_diagonal = r < (shape == EVEN_MIDDLE ? 0 : BLOCK) + c - r;
    return shape == FULL || (shape == LOW_EDGE && c >= r) || (shape == HIGH_EDGE && c < r) ||
           ((shape == EVEN_MIDDLE || shape == ODD_MIDDLE) && is_below_diagonal) ||
           (shape == LAST_MIDDLE && is_below_diagonal && c < r);
}

SCAN_INLINE void add_block(struct column *columns, const digit *x, const digit *y, enum shape shape,
                           int pass)
{
    EACH_IN_BLOCK
    for (int r = 0; r < BLOCK; r++) {
        EACH_IN_BLOCK
        for (int c = 0; c < BLOCK; c++)
            if (has_product(shape, r, c))
                add_product(&columns[c], load_digit(x + r, pass), load_digit(y + c - r, pass));
    }
}

/* Adds what the blocks of x below `end` give to block column `position` of x * y.
 * `end` is at most `position`, so the low edge is left to the caller. */
SCAN_INLINE void add_blocks(struct column *columns, const digit *x, const digit *y, size_t position,
                            size_t end, size_t blocks, int pass)
{
    size_t j = 0;
    if (position >= blocks) {
        j = position - blocks;
        if (j < end)
            add_block(columns, x + BLOCK * j, y + BLOCK * blocks, HIGH_EDGE, pass);
        j++;
    }
    for (; j < end; j++)
        add_block(columns, x + BLOCK * j, y + BLOCK * (position - j), FULL, pass);
}

/* In the lower half: chooses the quotient digits that make these columns zero. */
SCAN_INLINE void cancel_columns(struct scan *scan, struct column *columns, size_t position,
                                int pass)
{
    EACH_IN_BLOCK
    for (int c = 0; c < BLOCK; c++) {
        add_carry(&columns[c], scan->pending[pass]);
        const digit quotient = low_product(low_digit(&columns[c]), scan->negated_inverse[pass]);
        store_digit(scan->quotient + BLOCK * position + c, quotient, pass);
        EACH_IN_BLOCK
        for (int later = 0; later < BLOCK; later++)
            if (later >= c)
                add_product(&columns[later], quotient, load_digit(scan->modulus + later - c, pass));
        scan->pending[pass] = carried_out(&columns[c]);
    }
}

/* In the upper half: these columns are digits of the result. */
SCAN_INLINE void emit_columns(struct scan *scan, struct column *columns, size_t position, int pass)
{
    digit *result = scan->quotient + BLOCK * (position - scan->blocks);
    EACH_IN_BLOCK
    for (int c = 0; c < BLOCK; c++) {
        add_carry(&columns[c], scan->pending[pass]);
        store_digit(result + c, low_digit(&columns[c]), pass);
        scan->pending[pass] = carried_out(&columns[c]);
    }
}

/* Adds quotient * modulus to one block column of the product, and finishes it. */
SCAN_INLINE void reduce_columns(struct scan *scan, struct column *columns, size_t position,
                                int pass)
{
    const size_t blocks = scan->blocks;
    const size_t end = position < blocks ? position : blocks;
    add_blocks(columns, scan->quotient, scan->modulus, position, end, blocks, pass);
    if (position < blocks)
        cancel_columns(scan, columns, position, pass);
    else
        emit_columns(scan, columns, position, pass);
}

SCAN_INLINE void sum_product(struct column *columns, const digit *x, const digit *y,
                             size_t position, size_t blocks, int pass)
{
    add_blocks(columns, x, y, position, position < blocks ? position : blocks, blocks, pass);
    if (position < blocks)
        add_block(columns, x + BLOCK * position, y, LOW_EDGE, pass);
}

/* Each x[i] x[j] with i < j once, then all doubled at once, then the diagonal. */
SCAN_INLINE void sum_square(struct column *columns, const digit *x, size_t position, size_t blocks,
                            int pass)
{
    add_blocks(columns, x, x, position, position / 2, blocks, pass);
    const digit *middle = x + BLOCK * (position / 2);
    if (position % 2 == 0)
        add_block(columns, middle, middle, EVEN_MIDDLE, pass);
    else if (position + 1 < 2 * blocks)
        add_block(columns, middle, middle + BLOCK, ODD_MIDDLE, pass);
    else
        add_block(columns, middle, middle + BLOCK, LAST_MIDDLE, pass);

    EACH_IN_BLOCK
    for (int c = 0; c < BLOCK; c++) {
        double_column(&columns[c]);
        const size_t column = BLOCK * position + c;
        if (column % 2 == 0) {
            const digit diagonal = load_digit(x + column / 2, pass);
            add_product(&columns[c], diagonal, diagonal);
        }
    }
}

/* (pending, quotient) = (x y + a multiple of N) / R, below R + N. Ignores y for a square. */
SCAN_INLINE void scan_columns(struct scan *scan, const digit *x, const digit *y, bool is_square)
{
    for (size_t position = 0; position < 2 * scan->blocks; position++) {
        EACH_IN_BLOCK
        for (int pass = 0; pass < PASSES; pass++) {
            struct column columns[BLOCK];
            EACH_IN_BLOCK
            for (int c = 0; c < BLOCK; c++)
                clear_column(&columns[c]);
            if (is_square)
                sum_square(columns, x, position, scan->blocks, pass);
            else
                sum_product(columns, x, y, position, scan->blocks, pass);
            reduce_columns(scan, columns, position, pass);
        }
    }
}

#endif
