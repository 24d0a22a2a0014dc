/* Products of signed 49-bit digits in lanes, by fused multiply-add. See fma.h for the digits.
 *
 * A column keeps its sum in two doubles. `high` starts from a bias whose last place is worth 2^49,
 * so adding a product to it rounds the product to a multiple of that. A second FMA gives exactly
 * what the rounding lost, and `low` collects those remainders above a bias of its own:
 *
 *     next = high + x y (rounded);  low += (high - next) + x y (exact);  high = next
 *
 * Each bias leaves room for 2^51 units either way. A remainder is at most 2^48, and a step of
 * `high` is little more, even with x doubled. So a column can take 7 products. Then the bits of its
 * two doubles are added, as integers, to the sums in memory.
 *
 * A pass multiplies a block of 7 or 4 digits of x by a stream of digits of y, one row for each.
 * The unfinished columns, the window, stay in registers, and each row moves them down by one.
 * Rounding must be to nearest. Branches depend on the length alone.
 *
 * The assembly file that includes this one defines DIGIT_LANES, DIGIT_NAME(part) and V(number),
 * which names a vector register. */
#ifndef MODEXP_FMA_PASSES_H
#define MODEXP_FMA_PASSES_H
/* clang-format off */

#include "assembly.h"

#define SUMS   %rdi
#define X      %rsi
#define Y      %rdx
#define MORE   %rcx /* digits of y after its first block */
#define FACTOR V(15)

#define DIGIT_SIZE (8*DIGIT_LANES)

/* For each place of a row: its number, then `high` and `low` before the row and after it.
 * The last place of a block has no column before the row. */
.macro EACH_PLACE what:vararg
    \what 0, V(1),  V(2),  V(0),  V(1)
    \what 1, V(3),  V(4),  V(1),  V(2)
    \what 2, V(5),  V(6),  V(3),  V(4)
    \what 3, V(7),  V(8),  V(5),  V(6)
    \what 4, V(9),  V(10), V(7),  V(8)
    \what 5, V(11), V(12), V(9),  V(10)
    \what 6, none,   none,   V(11), V(12)
.endm

/* The digits of x that stay in the registers that the window leaves over. */
#if DIGIT_LANES == 4
#define HELD_DIGITS V(14), V(13), V(12), V(11)
#define IS_HELD(place) ((place) < 2 || (place) < 4 && .Lblock == 4)
#else
#define HELD_DIGITS V(16), V(17), V(18), V(19), V(20), V(21), V(22)
#define IS_HELD(place) ((place) < .Lblock)
#endif

.macro EACH_HELD_DIGIT what:vararg
    .set .Lheld, 0
    .irp register, HELD_DIGITS
        \what .Lheld, \register
        .set .Lheld, .Lheld + 1
    .endr
.endm

    .section .rodata
    .p2align 6
/* Products are scaled by 2^-76. The bias of `high` is 1.5 * 2^101 of those units, and `low` is
 * kept negated, with a bias of 1.5 * 2^52. With that scale and sign, the bits of the two biases
 * add up to 2^64: a sum that takes one `high` and one `low` needs no correction. */
.Lhigh_bias:
    .rept DIGIT_LANES
        .quad 0x4188000000000000
    .endr
.Lboth_biases:
    .rept DIGIT_LANES
        .quad 0x418800000000000c
    .endr

/* ---- Columns ---- */

.macro ADD_TO_SUM column, register
    vpaddq  DIGIT_SIZE * (\column)(SUMS), \register, \register
    vmovapd \register, DIGIT_SIZE * (\column)(SUMS)
.endm

/* Adds FACTOR * x to a column, which moves to other registers. */
.macro MULTIPLY_ADD x, place, high, low, next_high, next_low
    .if .Lwindow & (1 << \place)
        vmovapd      \high, \next_high
        vfmadd231pd  \x, FACTOR, \next_high
        .if \place != .Lguard
            vsubpd       \next_high, \high, \high
            vfmadd231pd  \x, FACTOR, \high
            vsubpd       \high, \low, \next_low
        .endif
    .else
        vmovapd      .Lhigh_bias(%rip), \next_high
        vfmadd231pd  \x, FACTOR, \next_high
        .if \place != .Lguard
            vsubpd       .Lboth_biases(%rip), \next_high, \next_low
            vfnmadd231pd \x, FACTOR, \next_low
        .endif
    .endif
.endm

.macro WITH_HELD_DIGIT place, high, low, next_high, next_low, held, register
    .if \held == \place
        MULTIPLY_ADD \register, \place, \high, \low, \next_high, \next_low
    .endif
.endm

/* ---- Rows ---- */

.macro PLACE_OF_ROW row, first, last, place, high, low, next_high, next_low
    .if \first <= \place && \place <= \last
        .if \place == .Ldiagonal
            MULTIPLY_ADD FACTOR, \place, \high, \low, \next_high, \next_low
        .elseif IS_HELD(\place)
            EACH_HELD_DIGIT WITH_HELD_DIGIT \place, \high, \low, \next_high, \next_low,
        .else
            MULTIPLY_ADD (DIGIT_SIZE*\place)(X), \place, \high, \low, \next_high, \next_low
        .endif
        .if \place == 0
            FINISH_COLUMN \row, \next_high, \next_low
        .endif
    .endif
.endm

.macro FINISH_COLUMN column, high, low
    .if \column == 0 /* no column below gives it a `high` */
        vpaddq .Lhigh_bias(%rip), \low, \low
    .endif
    .if .Lguard != 0
        ADD_TO_SUM \column, \low
    .endif
    .if !.Lis_top
        ADD_TO_SUM (\column+1), \high
    .endif
.endm

/* Adds y[row] times x[first] to x[last]. That must reach every column of the window.
 * At the place `diagonal`, y[row] stands in for x. The column at the place `guard` has only a
 * `high`, and the one that a `top` row finishes has only a `low`. */
.macro ROW row, first, last, diagonal=-1, guard=-1, is_top=0
    .set .Ldiagonal, \diagonal
    .set .Lguard, \guard
    .set .Lis_top, \is_top
    vmovapd DIGIT_SIZE * (\row)(Y), FACTOR
    EACH_PLACE PLACE_OF_ROW \row, \first, \last,
    .set .Lwindow, ((2 << (\last)) - (1 << (\first))) >> 1
.endm

/* ---- Parts of passes ---- */

.macro LOAD_HELD_DIGIT place, register
    .if IS_HELD(\place)
        vmovapd DIGIT_SIZE * \place(X), \register
    .endif
.endm

.macro START_PASS name
BEGIN_SHARED \name
    EACH_HELD_DIGIT LOAD_HELD_DIGIT
    .set .Lwindow, 0
.endm

/* Repeats `what`, with .Lrow counting up from `first`. */
.macro EACH_ROW first, count, what:vararg
    .set .Lrow, \first
    .rept \count
        \what
        .set .Lrow, .Lrow + 1
    .endr
.endm

/* MORE whole rows, from y[first] on. Advances Y and SUMS by as many digits. */
.macro MORE_ROWS first
    test    MORE, MORE
    jz      2f
    .p2align 5
1:  ROW     \first, 0, .Llast
    add     $(DIGIT_SIZE), Y
    add     $(DIGIT_SIZE), SUMS
    dec     MORE
    jnz     1b
2:
.endm

/* What is left of the window after the last row. Its top `high` has no `low` to cancel its bias. */
.macro DRAIN_PLACE place, high, low, high_below, unused
    .if \place < .Llast
        .if \place > 0
            vpaddq \high_below, \low, \low
        .endif
        ADD_TO_SUM (.Lblock+\place), \low
    .elseif \place == .Llast
        vpsubq .Lhigh_bias(%rip), \high_below, \high_below
        ADD_TO_SUM (.Lblock+\place), \high_below
    .endif
.endm

/* ---- The passes: fma_product.h gives their contracts ---- */

.macro PASSES block
    .set .Lblock, \block
    .set .Llast, \block - 1

START_PASS DIGIT_NAME(square_pass)\block
    EACH_ROW 0, \block, ROW .Lrow, 0, .Lrow, diagonal=.Lrow
    jmp     .Lrest\block
END DIGIT_NAME(square_pass)\block

START_PASS DIGIT_NAME(upper_pass)\block
    EACH_ROW -1, \block, ROW .Lrow, (.Llast-1-.Lrow), .Llast, guard=(.Llast-1-.Lrow)
    ROW     .Llast, 0, .Llast
    jmp     .Lrest\block
END DIGIT_NAME(upper_pass)\block

START_PASS DIGIT_NAME(product_pass)\block
    EACH_ROW 0, \block, ROW .Lrow, 0, .Llast
.Lrest\block:
    MORE_ROWS \block
    EACH_PLACE DRAIN_PLACE
    ret
END DIGIT_NAME(product_pass)\block

START_PASS DIGIT_NAME(lower_pass)\block
    ROW     0, 0, .Llast
    MORE_ROWS 1
    EACH_ROW 1, (\block-2), ROW .Lrow, 0, (.Llast-.Lrow)
    ROW     .Llast, 0, 0, is_top=1
    ret
END DIGIT_NAME(lower_pass)\block
.endm

    .text
    PASSES 4
    PASSES 7

/* clang-format on */
#endif
