// Matrix products of real floats that are large enough to fill a warp's registers with sums.
// A and B each have a stride of 1 in one direction, and the other matrices from row to row.
// No alignment is assumed: AMD's GPUs join accesses to neighbouring elements without it.
#include "panels.h"
#include "product.h"

using panels::Panel, panels::RUN, panels::SIDE, panels::Vector, panels::WARP_COLUMNS, panels::WARP_ROWS, panels::row_of;
using Sums = panels::Sums<f32>;

// Brings an operand into its panel by way of registers, so that one panel's loads overlap the
// products of the one before. A thread moves patches of two strips, each 16 contiguous bytes.
template <class In, u32 TILE, u32 SLICES> struct Mover {
    using To = Panel<In, TILE>;
    using Bits = To::Bits;
    static constexpr u32 DEPTH = To::DEPTH, LENGTH = 16 / sizeof(In), PATCHES = 128 / TILE, APART = TILE / PATCHES;
    using Strip = Vector<Bits, LENGTH>;

    const Bits *next;
    i64 between_strips, between_patches, between_panels;
    bool across;  // whether a strip crosses lines, or else lies along one
    i32 line, term, lines;
    Strip strips[PATCHES][2];

    DEVICE Mover(View<In> view, i64 first_line, i64 all_lines, u32 member, u32 slice) : across(view.column_stride != 1) {
        // Four neighbouring threads read 64 contiguous bytes.
        u32 fourth = member % 4, group = member / 4;
        // Two lines that are four apart fill the banks between them.
        u32 pair = group / 4 * 4 + group % 2 * 2 + group / 2 % 2;
        line = across ? (fourth + group / (DEPTH / 2) * 4) * LENGTH : 2 * pair;
        term = across ? group % (DEPTH / 2) * 2 : fourth * LENGTH;
        lines = all_lines - first_line < TILE ? all_lines - first_line : TILE;
        next = (const Bits *)&view(first_line + line, term + slice * DEPTH);
        between_strips = across ? view.column_stride : view.row_stride;
        between_patches = APART * view.row_stride;
        between_panels = SLICES * DEPTH * view.column_stride;
    }

    DEVICE static Strip whole(const Bits *from) {
        Strip strip;
        UNROLLED (u32 i = 0; i < LENGTH; i++) strip[i] = from[i];
        return strip;
    }

    // The first `count` elements, and zeros.
    DEVICE static Strip partial(const Bits *from, i32 count) {
        if (count >= i32(LENGTH)) return whole(from);
        Strip strip = 0;
        ROLLED (; count > 0; count--) {
            UNROLLED (u32 i = LENGTH - 1; i; i--) strip[i] = strip[i - 1];
            strip[0] = from[count - 1];
        }
        return strip;
    }

    template <class Read> DEVICE void read_each(Read read) {
        UNROLLED (u32 patch = 0; patch < PATCHES; patch++)
            UNROLLED (u32 i = 0; i < 2; i++) strips[patch][i] = read(next + patch * between_patches + i * between_strips, patch, i);
        next += between_panels;
    }

    DEVICE void fetch(i64 remaining) {
        i32 terms = remaining < DEPTH ? remaining : DEPTH;
        if (lines == TILE && terms == DEPTH) return read_each([](const Bits *from, u32, u32) { return whole(from); });
        read_each([&](const Bits *from, i32 patch, i32 i) {
            i32 lines_left = lines - line - patch * i32(APART), terms_left = terms - term;
            return partial(from, i >= (across ? terms_left : lines_left) ? 0 : across ? lines_left : terms_left);
        });
    }

    DEVICE void deliver(To &panel) const {
        constexpr u32 PITCH = To::PITCH;
        UNROLLED (u32 patch = 0; patch < PATCHES; patch++) {
            Bits *to = panel.at(line + patch * APART, term);
            const Strip(&pair)[2] = strips[patch];
            if (across != To::LINES_ARE_CONTIGUOUS) {
                UNROLLED (u32 i = 0; i < 2; i++) *(Strip *)(to + i * PITCH) = pair[i];
            } else {
                UNROLLED (u32 i = 0; i < LENGTH; i++) *(Vector<Bits, 2> *)(to + i * PITCH) = {pair[0][i], pair[1][i]};
            }
        }
    }
};

// Stores a warp's sums. The usual case goes a run at a time, and any other through `Epilogue::store`.
template <class From, class Out> DEVICE void finish(const Epilogue<Out, f32> &epilogue, Sums &sums, i64 top, i64 left) {
    const Product &p = epilogue.p;
    bool meets_diagonal = p.part != Part::Whole && top < left + WARP_COLUMNS && left < top + WARP_ROWS;
    if (top + WARP_ROWS > p.m || meets_diagonal || p.activation != Activation::Identity) {
        ROLLED (u32 j = 0; j < SIDE; j++) {
            UNROLLED (u32 i = 0; i < SIDE; i++) epilogue.store(top + row_of(i), left + From::column_of(j), sums[0][i]);
            // Registers cannot be indexed, so the next column takes this one's place.
            UNROLLED (u32 later = 1; later < SIDE; later++)
                UNROLLED (u32 i = 0; i < SIDE; i++) sums[later - 1][i] = sums[later][i];
        }
        return;
    }
    i64 row = top + row_of(0), column = left + From::column_of(0);
    i32 columns = p.n - column < WARP_COLUMNS ? p.n - column : WARP_COLUMNS;
    auto with_each = [&](View<Out> view, auto visit) __attribute__((always_inline)) {
        Out *first = view.first + row + column * view.column_stride;
        UNROLLED (u32 j = 0; j < SIDE; j++) {
            i32 step = From::column_of(j) - From::column_of(0);
            if (step >= columns) continue;
            UNROLLED (u32 i = 0; i < SIDE; i++) visit(sums[j][i], first[step * view.column_stride + (row_of(i) - row_of(0))]);
        }
    };
    if (epilogue.alpha != 1) {
        UNROLLED (u32 j = 0; j < SIDE; j++)
            UNROLLED (u32 i = 0; i < SIDE; i++) sums[j][i] *= epilogue.alpha;
    }
    if (epilogue.beta != 0) with_each(epilogue.c, [&](f32 &sum, Out &c) { sum += epilogue.beta * f32(c); });
    if (p.bias.address) with_each(epilogue.bias, [](f32 &sum, Out &bias) { sum += f32(bias); });
    with_each(epilogue.d, [](f32 &sum, Out &d) { d = Out(sum); });
}

// A slice of TILE² / SIDE² threads makes a TILE x TILE piece of D. If a block has several slices, they take turns at
// the panels of one piece, and the first adds the others' sums to its own, in a fixed order.
template <class In, class Out, u32 TILE, u32 SLICES> DEVICE void blocked(const Product &p) {
    using From = Panel<In, TILE>;
    constexpr u32 MEMBERS = TILE * TILE / (SIDE * SIDE);
    SHARED union {
        From panels[SLICES][2];
        Vector<f32, RUN> sums[SLICES == 1 ? 1 : (SLICES - 1) * SIDE * SIDE / RUN][MEMBERS];
    } stage;
    u32 slice = SLICES == 1 ? 0 : thread() / MEMBERS, member = SLICES == 1 ? thread() : thread() % MEMBERS;
    auto &[a_panel, b_panel] = stage.panels[slice];
    auto [batch, top, left] = tile_of_block<TILE>(p);
    if (!is_wanted(p, top, left, TILE, TILE)) return;
    u32 warp = member / WARP;
    u32 row = warp % (TILE / WARP_ROWS) * WARP_ROWS, column = warp / (TILE / WARP_ROWS) * WARP_COLUMNS;
    bool has_work = is_wanted(p, top + row, left + column, WARP_ROWS, WARP_COLUMNS);

    Sums sums = {};
    if (i64 remaining = value_of<f32>(p.alpha) == 0 ? 0 : p.k) {
        Mover<In, TILE, SLICES> a(view_of<In>(p.a, batch), top, p.m, member, slice);
        Mover<In, TILE, SLICES> b(transposed(view_of<In>(p.b, batch)), left, p.n, member, slice);
        auto fetch = [&]() __attribute__((always_inline)) {
            a.fetch(remaining - slice * From::DEPTH);
            b.fetch(remaining - slice * From::DEPTH);
        };
        fetch();
        do {
            a.deliver(a_panel);
            b.deliver(b_panel);
            __syncthreads();
            remaining -= SLICES * From::DEPTH;
            if (remaining > 0) fetch();
            if (has_work) a_panel.multiply(sums, row, b_panel, column);
            __syncthreads();
        } while (remaining > 0);
    }
    if constexpr (SLICES > 1) {
        constexpr u32 RUNS = SIDE * SIDE / RUN;
        auto sum = [&](u32 run, u32 i) -> f32 & { return sums[run * RUN / SIDE][run * RUN % SIDE + i]; };
        if (slice > 0) {
            UNROLLED (u32 run = 0; run < RUNS; run++)
                stage.sums[(slice - 1) * RUNS + run][member] = {sum(run, 0), sum(run, 1), sum(run, 2), sum(run, 3)};
        }
        __syncthreads();
        if (slice > 0) return;
        ROLLED (u32 other = 0; other < SLICES - 1; other++)
            UNROLLED (u32 run = 0; run < RUNS; run++)
                UNROLLED (u32 i = 0; i < RUN; i++) sum(run, i) += stage.sums[other * RUNS + run][member][i];
    }
    if (has_work) finish<From>(Epilogue<Out, f32>(p, batch), sums, top + row, left + column);
}

template <class In, class Out> DEVICE void gemm64(const Product &p) { blocked<In, Out, 64, 1>(p); }
template <class In, class Out> DEVICE void gemm64_sliced(const Product &p) { blocked<In, Out, 64, 4>(p); }
template <class In, class Out> DEVICE void gemm128(const Product &p) { blocked<In, Out, 128, 1>(p); }
