// Correlations with too few columns to fill a tile, such as a depthwise convolution's, and the sum of shares.
// Threads use no shared memory: the host numbers them so that neighbours read neighbouring elements.
#include "epilogue.h"

// Runs a thread's trips of one loop of terms.
template <class Body> DEVICE void each_term(const Direct &p, u32 loop, Place place, Body body) {
    const Terms &terms = p.terms[loop];
    ROLLED (u32 trip = place.marks[loop]; trip < terms.extent; trip += terms.ways) {
        body(place);
        place.image += terms.step.image;
        place.filter += terms.step.filter;
        place.at[loop] += u32(terms.step.at[loop]);
    }
}

template <class T, u32 COLUMNS, bool HAS_FILTER = true> DEVICE void direct(const Direct &p) {
    using Sum = Widened<T>;
    const Work &work = p.work;
    u32 number = block() * THREADS + thread();
    if (number >= p.threads.size) return;
    Place own = place_of(work, p.threads, number, work.first), start = own;
    u32 rows = p.row_extent - own.marks[0], columns = COLUMNS == 1 ? 1 : p.column_extent - own.marks[1];
    UNROLLED (u32 i = 0; i < 4; i++) start.marks[i] = 0;
    start = place_of(work, p.shares, own.marks[2], start);

    // A column past the end repeats the last one, and is not stored.
    i64 filter_offsets[COLUMNS];
    UNROLLED (u32 j = 0; j < COLUMNS; j++) filter_offsets[j] = least(j, columns - 1) * p.column.filter;

    Sum sums[COLUMNS][DIRECT_ROWS] = {};
    const T *image = (const T *)work.image, *filter = (const T *)work.filter;
    // The channels are the innermost loop, since they leave the bounds as they are.
    auto add_tap = [&](Place tap) {
        const Terms &channels = p.terms[3];
        const T *values[DIRECT_ROWS], *weights = filter + tap.filter;
        bool exists[DIRECT_ROWS];
        // A missing element reads the first pixel instead. A branch would make each load wait for the last.
        UNROLLED (u32 i = 0; i < DIRECT_ROWS; i++) {
            exists[i] = (i < rows) & (tap.at[2] + i * p.row.at[2] < work.bounds[2]);
            values[i] = image + (exists[i] ? tap.image + i * p.row.image : 0);
        }
        ROLLED (u32 trip = tap.marks[3];;) {
            Sum factors[COLUMNS];
            UNROLLED (u32 j = 0; j < COLUMNS; j++) factors[j] = HAS_FILTER ? Sum(weights[filter_offsets[j]]) : 1;
            UNROLLED (u32 i = 0; i < DIRECT_ROWS; i++) {
                T value = *values[i];
                UNROLLED (u32 j = 0; j < COLUMNS; j++) sums[j][i] += Sum(exists[i] ? value : T(0)) * factors[j];
            }
            if ((trip += channels.ways) >= channels.extent) break;
            UNROLLED (u32 i = 0; i < DIRECT_ROWS; i++) values[i] += channels.step.image;
            weights += channels.step.filter;
        }
    };
    each_term(p, 0, start, [&](Place plane) {
        if (u32(plane.at[0]) >= work.bounds[0]) return;
        each_term(p, 1, plane, [&](Place line) {
            if (u32(line.at[1]) >= work.bounds[1]) return;
            each_term(p, 2, line, add_tap);
        });
    });

    ROLLED (u32 j = 0; j < least(columns, COLUMNS); j++) {
        i64 offsets[DIRECT_ROWS];
        UNROLLED (u32 i = 0; i < DIRECT_ROWS; i++) offsets[i] = i < rows ? own.result + i * p.row.result : NOWHERE;
        store<T>(work.epilogue, sums[0], offsets, [&](u32) { return own.channel; });
        advance(own, p.column);
        // Registers cannot be indexed, so the next column takes this one's place.
        UNROLLED (u32 later = 1; later < COLUMNS; later++)
            UNROLLED (u32 i = 0; i < DIRECT_ROWS; i++) sums[later - 1][i] = sums[later][i];
    }
}

template <class T> DEVICE void convolve_one_column(const Direct &p) { direct<T, 1>(p); }
template <class T> DEVICE void convolve_four_columns(const Direct &p) { direct<T, 4>(p); }
template <class T> DEVICE void add_image(const Direct &p) { direct<T, 1, false>(p); }

// A thread makes COUNT neighbouring sums. The order of the additions is fixed, so a result is reproducible.
template <class T, u32 COUNT> DEVICE void add_run_of_shares(const Shares &p, u32 number) {
    const Widened<T> *share = (const Widened<T> *)p.work.image + number * COUNT;
    Widened<T> sums[COUNT] = {};
    _Pragma("unroll 8") for (u32 turn = 0; turn < p.count; turn++, share += p.runs.size * COUNT)
        UNROLLED (u32 i = 0; i < COUNT; i++) sums[i] += share[i];
    Place place = place_of(p.work, p.runs, number, p.work.first);
    i64 offsets[COUNT];
    UNROLLED (u32 i = 0; i < COUNT; i++) offsets[i] = place.result + i * p.along_run.result;
    store<T>(p.work.epilogue, sums, offsets, [&](u32 i) { return place.channel + i * p.along_run.channel; });
}

template <class T> DEVICE void add_shares(const Shares &p) {
    u32 number = block() * THREADS + thread();
    if (number >= p.runs.size) return;
    p.run_length == 1 ? add_run_of_shares<T, 1>(p, number) : add_run_of_shares<T, RESULT_RUN>(p, number);
}
