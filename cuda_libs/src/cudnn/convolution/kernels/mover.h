// Gathers an operand of a tiled correlation into its panel.
//
// An element's offset is its line's plus its term's, and so are its coordinates. A block works those out once,
// into tables in shared memory. Terms come in strips that lie along one loop, so a strip costs one look-up, one
// test of the bounds and, if it is contiguous, one load. No alignment is assumed: AMD's GPUs need none.
#pragma once
#include "places.h"

// An entry of a table. The offset counts bytes.
struct Spot {
    i32 at[3];
    u32 terms;  // of a strip: a bit for each that it has, before the end of its loop or of the share
    i64 offset;
};

// What the usual kernels leave out for speed, and the general one has: 64-bit offsets, and bounds on the first axis.
struct Usual {
    using Offset = u32;
    static constexpr u32 FIRST_AXIS = 1;
};
struct General {
    using Offset = u64;
    static constexpr u32 FIRST_AXIS = 0;
};

// The same number, of which clang knows nothing. So work that needs it stays in its branch.
DEVICE u32 opaque(u32 number) {
    asm volatile("" : "+r"(number));
    return number;
}

// The operand goes by way of registers, so that one panel's loads overlap the products of the one before. Nothing
// touches those registers until then: a strip is loaded whole, from some place in the tensor, and the terms that it
// lacks are cleared on delivery. A thread moves the same strip of several lines.
template <class T, u32 LINES, class Scope, bool HAS_BOUNDS> struct Mover {
    using To = panels::Panel<T, LINES>;
    using Bits = To::Bits;
    using Offset = Scope::Offset;
    static constexpr u32 LENGTH = STRIP_BYTES / sizeof(T), APART = THREADS / PANEL_STRIPS, COUNT = LINES / APART;
    static_assert(To::DEPTH == LENGTH * PANEL_STRIPS);
    using Strip = panels::Vector<Bits, LENGTH>;
    using Words = panels::Vector<u32, STRIP_BYTES / 4>;

    const Tiled &p;
    const Source &source;
    bool is_contiguous;
    const char *base;
    // Where each term of the first whole strip lies. All lanes share them, so a load needs no arithmetic of its own.
    const char *bases[LENGTH];
    u32 first_line, slot;
    Spot lines[COUNT];
    Strip strips[COUNT] = {};
    u32 terms[COUNT] = {};
    Offset offsets[COUNT] = {};  // from the first whole strip

    DEVICE Mover(const Tiled &p, const Source &source, bool is_contiguous, Address address, const Spot *table)
        : p(p), source(source), is_contiguous(is_contiguous), base((const char *)address) {
        UNROLLED (u32 e = 0; e < LENGTH; e++) bases[e] = base + source.first_strip[e];
        // Two lines that are four apart fill the banks between them.
        u32 group = thread() / PANEL_STRIPS;
        first_line = source.across ? thread() % APART : group / 8 * 8 + group % 2 * 4 + group / 2 % 4;
        slot = source.across ? thread() / APART : thread() % PANEL_STRIPS;
        UNROLLED (u32 i = 0; i < COUNT; i++) {
            lines[i] = table[first_line + i * APART];
            lines[i].offset -= source.first_strip[0];
        }
    }

    DEVICE static u32 lowest_bits(i32 count) { return (1u << (count < 0 ? 0 : count > i32(LENGTH) ? LENGTH : count)) - 1; }

    // The terms that lie within the last axis, of a strip that starts at this coordinate.
    DEVICE u32 along_last_axis(u32 at) const {
        u32 bound = p.work.bounds[2], step = p.along_strip.at[2], within = 0;
        if (step == 1) return lowest_bits(bound - at) & ~lowest_bits(-at);
        // If both ends are within, so is the rest, unless the coordinate has wrapped round.
        if (step + (1 << 24) < 1 << 25 && at < bound && at + (LENGTH - 1) * step < bound) return ~0u;
        at = opaque(at);
        UNROLLED (u32 e = 0; e < LENGTH; e++) within |= u32(at + e * step < bound) << e;
        return within;
    }

    DEVICE void fetch(const Spot *panel_strips) {
        Spot strip = panel_strips[slot];
        auto is_within = [&](u32 i, u32 end_axis) {
            bool is_within = true;
            UNROLLED (u32 axis = Scope::FIRST_AXIS; HAS_BOUNDS && axis < end_axis; axis++)
                is_within &= u32(lines[i].at[axis]) + strip.at[axis] < p.work.bounds[axis];
            return is_within;
        };
        if (HAS_BOUNDS && source.is_ragged) {
            UNROLLED (u32 i = 0; i < COUNT; i++)
                terms[i] = (is_within(i, 2) ? strip.terms : 0) & along_last_axis(u32(lines[i].at[2]) + strip.at[2]);
        } else {
            UNROLLED (u32 i = 0; i < COUNT; i++) terms[i] = is_within(i, 3) ? strip.terms : 0;
        }
        UNROLLED (u32 i = 0; i < COUNT; i++) {
            offsets[i] = Offset(lines[i].offset) + Offset(strip.offset);
            Offset start = __builtin_elementwise_min(offsets[i], Offset(source.last_start));
            if (is_contiguous) {
                UNROLLED (u32 e = 0; e < LENGTH; e++) strips[i][e] = ((const Bits *)(bases[0] + start))[e];
            } else {
                UNROLLED (u32 e = 0; e < LENGTH; e++) strips[i][e] = *(const Bits *)(bases[e] + start);
            }
        }
    }

    DEVICE void put(To &panel, u32 i, Words words) const {
        Bits *to = panel.at(first_line, slot * LENGTH) + (panel.at(i * APART, 0) - panel.at(0, 0));
        if constexpr (To::LINES_ARE_CONTIGUOUS) {
            *(Strip *)to = Strip(words);
        } else {
            UNROLLED (u32 e = 0; e < LENGTH; e++) to[e * To::PITCH] = Strip(words)[e];
        }
    }

    DEVICE void deliver(To &panel, i64 between_terms) const {
        if (!source.is_ragged) {
            UNROLLED (u32 i = 0; i < COUNT; i++) put(panel, i, terms[i] ? Words(strips[i]) : 0);
            return;
        }
        UNROLLED (u32 i = 0; i < COUNT; i++) {
            Words words = Words(strips[i]);
            u32 wanted = opaque(terms[i]);
            auto has = [&](u32 byte) { return u32(i32(wanted << (31 - byte / sizeof(T))) >> 31); };
            UNROLLED (u32 w = 0; w < STRIP_BYTES / 4; w++) words[w] &= (has(4 * w) & 0xffff) | (has(4 * w + 2) & ~0xffff);
            put(panel, i, words);

            // A strip that overhangs an end of the tensor was loaded from elsewhere. It goes again, term by term.
            if (!source.is_short && offsets[i] <= Offset(source.last_start)) continue;
            Offset offset = offsets[i] + Offset(source.first_strip[0]);
            ROLLED (u32 term = slot * LENGTH; wanted; wanted >>= 1, term++, offset += between_terms * sizeof(T))
                if (wanted & 1) *panel.at(first_line + i * APART, term) = *(const Bits *)(base + offset);
        }
    }
};
