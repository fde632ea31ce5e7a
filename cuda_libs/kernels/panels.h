// The inner loop of a matrix product: a warp multiplies parts of two panels in shared memory, and keeps
// the sums in its registers. How the panels are filled, and where the sums go, is the caller's business.
#pragma once
#include "kernels.h"

namespace panels {

template <class T, u32 N> using Vector = T __attribute__((ext_vector_type(N)));

// A warp makes this much of the result, and each of its lanes SIDE by SIDE elements, whose rows come in runs.
// The first half of a lane's rows lie in the first half of the warp's, and likewise its columns.
constexpr u32 WARP = 32, WARP_ROWS = 64, WARP_COLUMNS = 32, SIDE = 8, RUN = 4;
template <class In> using Sums = Widened<In>[SIDE][SIDE];  // by column, then by row

DEVICE u32 lane() { return thread() % WARP; }
DEVICE u32 row_of(u32 i) { return lane() / 4 * RUN + i / RUN * 8 * RUN + i % RUN; }

// LINES lines of an operand, with 64 bytes of terms from each. A line is a row of A or a column of B.
// The padding spreads accesses over the banks. This is the form for f32 and f64.
template <class In, u32 LINES> struct alignas(RUN * sizeof(In)) Panel {
    using Bits = In;
    static constexpr u32 DEPTH = 64 / sizeof(In);
    static constexpr bool LINES_ARE_CONTIGUOUS = false;
    static constexpr u32 PITCH = LINES + 4;
    In elements[DEPTH][PITCH];
    DEVICE In *at(u32 line, u32 term) { return &elements[term][line]; }
    DEVICE static u32 column_of(u32 j) { return lane() % 4 * RUN + j / RUN * 4 * RUN + j % RUN; }

    template <class Other> DEVICE void multiply(Sums<In> &sums, u32 top, Other &b, u32 left) {
        UNROLLED (u32 term = 0; term < DEPTH; term++) {
            Vector<In, RUN> rows[SIDE / RUN], columns[SIDE / RUN];
            UNROLLED (u32 i = 0; i < SIDE; i += RUN) {
                rows[i / RUN] = *(Vector<In, RUN> *)at(top + row_of(i), term);
                columns[i / RUN] = *(Vector<In, RUN> *)b.at(left + column_of(i), term);
            }
            UNROLLED (u32 j = 0; j < SIDE; j++)
                UNROLLED (u32 i = 0; i < SIDE; i++) sums[j][i] += rows[i / RUN][i % RUN] * columns[j / RUN][j % RUN];
        }
    }
};

// The form for 16-bit elements, which `mma` multiplies. A gap follows every eighth line, so that eight lines lie
// in different banks whether they are neighbours, as B's are for `ldmatrix`, or a run apart, as A's are.
template <class In, u32 LINES>
    requires(sizeof(In) == 2)
struct alignas(16) Panel<In, LINES> {
    using Bits = unsigned short;
    static constexpr u32 DEPTH = 32;
    static constexpr bool LINES_ARE_CONTIGUOUS = true;
    static constexpr u32 PITCH = DEPTH + 8;
    DEVICE static constexpr u32 start_of(u32 line) { return line * PITCH + line / 8 * 8; }
    Bits elements[LINES * (PITCH + 1)];
    DEVICE Bits *at(u32 line, u32 term) { return &elements[start_of(line) + term]; }
    DEVICE static u32 column_of(u32 j) { return lane() % 4 * 2 + j / 2 * 8 + j % 2; }

    DEVICE static void load(u32 (&words)[4], Bits *from) {
        u32 address = (u32)(i64)(__attribute__((address_space(3))) Bits *)from;
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(address)
                     : "memory");
    }

    DEVICE static void mma(f32 *even, f32 *odd, const u32 *a, const u32 *b) {
#define MMA(type)                                                                          \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "            \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"         \
                 : "+f"(even[0]), "+f"(odd[0]), "+f"(even[1]), "+f"(odd[1])                \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
        if constexpr (__is_same(In, f16)) MMA("f16");
        else MMA("bf16");
    }

    // The lanes name A's rows to `ldmatrix` in the order that gives each its runs.
    template <class Other> DEVICE void multiply(Sums<In> &sums, u32 top, Other &b, u32 left) {
        u32 eighth = lane() % 8, odd = lane() / 8 % 2, upper = lane() / 16;
        Bits *row = at(top + eighth * RUN + odd, 8 * upper), *column = b.at(left + eighth + 8 * upper, 8 * odd);
        UNROLLED (u32 term = 0; term < DEPTH; term += 16) {
            u32 rows[SIDE / 2][4], columns[4];
            UNROLLED (u32 i = 0; i < SIDE; i += 2) load(rows[i / 2], row + start_of(i / RUN * 8 * RUN + i % RUN) + term);
            UNROLLED (u32 j = 0; j < SIDE; j += 2) {
                if (j % 4 == 0) load(columns, column + start_of(4 * j) + term);
                UNROLLED (u32 i = 0; i < SIDE; i += 2) mma(&sums[j][i], &sums[j + 1][i], rows[i / 2], &columns[j % 4]);
            }
        }
    }
};

}  // namespace panels
