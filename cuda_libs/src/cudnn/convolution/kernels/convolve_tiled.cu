// A correlation as a matrix product whose left operand is gathered from the image as it is needed.
#include "epilogue.h"
#include "mover.h"

using namespace panels;
static_assert(RUN == RESULT_RUN);

// The table of strips is filled again after this many.
constexpr u32 TABLE = 128;

// The usual end of a tile in NCHW: a run of rows is contiguous in the result, and the sums need only scaling.
template <class Out, class T, u32 COLUMNS>
DEVICE void store_runs(Out *result, Sums<T> &sums, const i64 *rows, const i64 *columns) {
    i64 across[SIDE];
    UNROLLED (u32 j = 0; j < SIDE; j++) across[j] = columns[Panel<T, COLUMNS>::column_of(j)];
    UNROLLED (u32 i = 0; i < SIDE; i += RUN) {
        i64 down = rows[row_of(i)];
        UNROLLED (u32 j = 0; j < SIDE; j++) {
            if ((down | across[j]) < 0) continue;
            UNROLLED (u32 k = 0; k < RUN; k++) (result + down + across[j])[k] = Out(sums[j][i + k]);
        }
    }
}

// Otherwise a warp's sums leave through shared memory, a quarter at a time, so that neighbouring lanes store
// neighbouring elements in any layout.
constexpr u32 QUARTER_ROWS = WARP_ROWS / 2, QUARTER_COLUMNS = WARP_COLUMNS / 2;
template <class T> using Quarter = Widened<T>[QUARTER_ROWS][QUARTER_COLUMNS + 1];

template <class T>
DEVICE void store_quarter(const Tiled &p, Quarter<T> &quarter, const i64 *rows, const i64 *columns, const u32 *channels) {
    // A lane stays in one row and walks along the columns, or the other way round.
    bool across = p.result_across;
    u32 row = across ? lane() : lane() / QUARTER_COLUMNS, column = across ? 0 : lane() % QUARTER_COLUMNS;
    u32 down = across ? 0 : WARP / QUARTER_COLUMNS, right = across ? 1 : 0;
    i64 fixed = *(across ? rows + row : columns + column);
    const i64 *walking = across ? columns : rows + row;
    const Widened<T> *from = &quarter[row][column];
    channels += column;
    ROLLED (u32 done = 0; done < QUARTER_COLUMNS; done += RUN, channels += RUN * right) {
        Widened<T> sums[RUN];
        i64 offsets[RUN];
        UNROLLED (u32 i = 0; i < RUN; i++) {
            sums[i] = *from;
            offsets[i] = fixed + *walking;
            from += down * (QUARTER_COLUMNS + 1) + right;
            walking += down + right;
        }
        store<T>(p.work.epilogue, sums, offsets, [&](u32 i) { return channels[i * right]; });
    }
}

template <class T, u32 ROWS, u32 COLUMNS, class Scope>
DEVICE void tiled(const Tiled &p, bool contiguous_image, bool contiguous_filter) {
    static_assert(ROWS * COLUMNS == THREADS * SIDE * SIDE);
    SHARED union {
        struct { Spot rows[ROWS], columns[COLUMNS]; } lines;
        struct { Panel<T, ROWS> image; Panel<T, COLUMNS> filter; } panels;
        Quarter<T> quarters[THREADS / WARP];
    } stage;
    SHARED Spot image_strips[TABLE], filter_strips[TABLE];
    SHARED i64 row_results[ROWS], column_results[COLUMNS];
    SHARED u32 channels[COLUMNS];

    constexpr i64 BYTES = sizeof(T);
    const Work &work = p.work;
    u32 tiles_across = (p.columns.size + COLUMNS - 1) / COLUMNS, tiles_down = (p.rows.size + ROWS - 1) / ROWS;
    u32 left = block() % tiles_across * COLUMNS, top = block() / tiles_across % tiles_down * ROWS;
    u32 rows = p.rows.size - top, columns = p.columns.size - left;
    Place batch = place_of(work, p.batches, block() / tiles_across / tiles_down, work.first);

    if (thread() < ROWS) {
        Place row = place_of(work, p.rows, top + thread(), batch);
        stage.lines.rows[thread()] = {{row.at[0], row.at[1], row.at[2]}, 0, row.image * BYTES};
        row_results[thread()] = thread() < rows ? row.result : NOWHERE;
    }
    if (thread() < COLUMNS) {
        // A column past the end repeats the last one, and is not stored.
        Place column = place_of(work, p.columns, left + least(thread(), columns - 1));
        stage.lines.columns[thread()].offset = (batch.filter + column.filter) * BYTES;
        column_results[thread()] = thread() < columns ? column.result : NOWHERE;
        channels[thread()] = batch.channel + column.channel;
    }
    __syncthreads();
    Mover<T, ROWS, Scope, true> image(p, p.image, contiguous_image, work.image, stage.lines.rows);
    Mover<T, COLUMNS, Scope, false> filter(p, p.filter, contiguous_filter, work.filter, stage.lines.columns);
    __syncthreads();

    u32 warp = thread() / WARP;
    u32 row = warp % (ROWS / WARP_ROWS) * WARP_ROWS, column = warp / (ROWS / WARP_ROWS) * WARP_COLUMNS;
    bool has_work = row < rows && column < columns;
    u32 first_strip = batch.marks[0], strips = least(p.strips_per_share, p.strips.size - first_strip);

    // Each trip multiplies what the one before fetched. The last fetches in vain, since a branch round its loads
    // would make every trip wait for them.
    Sums<T> sums = {};
    ROLLED (u32 fetched = 0; fetched < strips + PANEL_STRIPS; fetched += PANEL_STRIPS) {
        image.deliver(stage.panels.image, p.along_strip.image);
        filter.deliver(stage.panels.filter, p.along_strip.filter);
        if (fetched % TABLE == 0 && thread() < TABLE) {
            Place strip = place_of(work, p.strips, first_strip + fetched + thread());
            u32 terms = fetched + thread() < strips ? least(p.along_strip_extent - strip.marks[0], image.LENGTH) : 0;
            terms = (1 << terms) - 1;
            image_strips[thread()] = {{strip.at[0], strip.at[1], strip.at[2]}, terms, strip.image * BYTES};
            filter_strips[thread()] = {{}, terms, strip.filter * BYTES};
        }
        __syncthreads();
        image.fetch(&image_strips[fetched % TABLE]);
        filter.fetch(&filter_strips[fetched % TABLE]);
        if (fetched > 0 && has_work) stage.panels.image.multiply(sums, row, stage.panels.filter, column);
        __syncthreads();
    }

    if (!has_work) return;
    const Epilogue &e = work.epilogue;
    if (p.has_runs && (e.is_partial || is_plain(e))) {
        const i64 *down = &row_results[row], *across = &column_results[column];
        Widened<T> alpha = value_of<Widened<T>>(e.alpha);
        if (!e.is_partial && alpha != 1) {
            UNROLLED (u32 j = 0; j < SIDE; j++)
                UNROLLED (u32 i = 0; i < SIDE; i++) sums[j][i] *= alpha;
        }
        if (sizeof(T) == 2 && !e.is_partial) return store_runs<T, T, COLUMNS>((T *)e.result, sums, down, across);
        return store_runs<Widened<T>, T, COLUMNS>((Widened<T> *)e.result, sums, down, across);
    }
    Quarter<T> &quarter = stage.quarters[warp];
    ROLLED (u32 number = 0; number < 4; number++) {
        u32 quarter_row = row + number % 2 * QUARTER_ROWS, quarter_column = column + number / 2 * QUARTER_COLUMNS;
        if (quarter_row >= rows || quarter_column >= columns) continue;
        // Registers cannot be indexed, so each quarter has its own copy of these stores.
        UNROLLED (u32 copy = 0; copy < 4; copy++) {
            if (copy != number) continue;
            UNROLLED (u32 j = 0; j < RUN; j++)
                UNROLLED (u32 i = 0; i < RUN; i++)
                    quarter[row_of(i)][Panel<T, COLUMNS>::column_of(j)] = sums[copy / 2 * RUN + j][copy % 2 * RUN + i];
        }
        __nvvm_bar_warp_sync(~0u);
        store_quarter<T>(p, quarter, &row_results[quarter_row], &column_results[quarter_column], &channels[quarter_column]);
        __nvvm_bar_warp_sync(~0u);
    }
}

template <class T> DEVICE void convolve_square(const Tiled &p, bool contiguous_image, bool contiguous_filter) {
    tiled<T, 128, 128, Usual>(p, contiguous_image, contiguous_filter);
}
template <class T> DEVICE void convolve_tall(const Tiled &p, bool contiguous_image, bool contiguous_filter) {
    tiled<T, 256, 64, Usual>(p, contiguous_image, contiguous_filter);
}
template <class T> DEVICE void convolve_general(const Tiled &p, bool contiguous_image, bool contiguous_filter) {
    tiled<T, 128, 128, General>(p, contiguous_image, contiguous_filter);
}
