// Launches that make demands on the driver.
#include "scenario.h"

SCENARIO(first_launch_during_capture) {
    start();
    CUstream stream = new_stream(0);
    CUdeviceptr out = device_words(1);
    CUgraph graph;
    CUgraphExec runnable;
    CUfunction count_aloud = kernel("count_aloud");
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(LAUNCH(count_aloud, 1, 1, stream, &out));
    OK(cuStreamEndCapture(stream, &graph));
    EQUAL(word_at(out), 0);
    OK(cuGraphInstantiate(&runnable, graph, 0));
    OK(cuGraphLaunch(runnable, stream));
    OK(cuGraphLaunch(runnable, stream));
    EQUAL(word_at(out), 42);
}

static void launch_first_while_held(CUstream held, CUdeviceptr out) {
    OK(LAUNCH(kernel("count_aloud"), 1, 1, held, &out));
    FAILS(cuStreamQuery(held), NOT_READY);
}

SCENARIO(first_launch_behind_a_blocked_stream) {
    start();
    CUdeviceptr out = device_words(3);
    volatile int *words = pinned_words(3);

    sem_t *gate = block(NULL);
    launch_first_while_held(NULL, out);
    sem_post(gate);
    EQUAL(word_at(out), 41);

    CUstream stream = new_stream(0);
    OK(cuStreamWaitValue32(stream, (CUdeviceptr)(words + 2), 1, CU_STREAM_WAIT_VALUE_EQ));
    launch_first_while_held(stream, out + 4);
    words[2] = 1;
    EQUAL(word_at(out + 4), 41);

    // HIP spreads streams over a few hardware queues, so fill them all.
    CUfunction store_when_told = kernel("store_when_told");
    for (int i = 0; i < 8; i++) {
        stream = new_stream(0);
        OK(LAUNCH(store_when_told, 1, 1, stream, &words, &out));
    }
    await(words);
    launch_first_while_held(stream, out + 8);
    words[1] = 1;
    EQUAL(word_at(out + 8), 41);
}

// A grid of blocks of 1024 threads that is this wide has 2^32 + 2048 threads.
enum { WIDE_GRID = (1 << 22) + 2 };

static volatile int *launch_wide_grid(unsigned first, unsigned count) {
    start();
    volatile int *notes = pinned_words(count);
    OK(LAUNCH(kernel("note_blocks"), WIDE_GRID, 1024, NULL, &notes, &first, &count));
    return notes;
}

// Wrapped, the grid would end after two blocks.
SCENARIO(a_wide_grid_is_not_wrapped) {
    volatile int *note = launch_wide_grid(100, 1);
    while (cuStreamQuery(NULL) == CUDA_ERROR_NOT_READY && !*note) {
        usleep(1000);
    }
    EQUAL(*note, WIDE_GRID);
    _exit(0);
}

SCENARIO(a_wide_grid_runs_to_its_end) {
    volatile int *notes = launch_wide_grid(WIDE_GRID - 6, 8);
    OK(cuCtxSynchronize());
    for (int i = 0; i < 8; i++) {
        EQUAL(notes[i], i < 6 ? WIDE_GRID : 0);
    }
}

SCENARIO(every_block_shape_runs) {
    start();
    CUfunction add = kernel("add");
    CUdeviceptr words = device_words(1024);
    int shapes[] = {1, 33, 64, 96, 100, 200, 257, 1024, 33}, count = sizeof shapes / sizeof *shapes;
    for (int i = 0; i < count; i++) {
        OK(LAUNCH(add, 1, shapes[i], NULL, &words, &(int){1}));
    }
    int sums[1024];
    OK(cuMemcpyDtoH(sums, words, sizeof sums));
    for (int thread = 0; thread < 1024; thread++) {
        int expected = 0;
        for (int i = 0; i < count; i++) {
            expected += thread < shapes[i];
        }
        EQUAL(sums[thread], expected);
    }
}

// Once a kernel's code is loaded, its launches take a shorter way through the driver.
SCENARIO(later_launches_are_checked_as_the_first) {
    start();
    CUfunction add = kernel("add"), add_float = kernel("add_float");
    CUdeviceptr word = device_words(2), on_device = word + 4;
    void *arguments[] = {&word, &(int){1}};
    for (int round = 0; round < 3; round++) {
        FAILS(cuLaunchKernel(add, 0, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL), INVALID_VALUE);
        FAILS(cuLaunchKernel(add, 1, 1, 65536, 1, 1, 1, 0, NULL, arguments, NULL), INVALID_VALUE);
        FAILS(cuLaunchKernel(add, 1, 1, 1, 1, 1, 65, 0, NULL, arguments, NULL), INVALID_VALUE);
        FAILS(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 49 << 10, NULL, arguments, NULL), INVALID_VALUE);
        FAILS(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), INVALID_VALUE);
        OK(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
    }
    EQUAL(word_at(word), 3);

    volatile float *on_host = (volatile float *)pinned_words(1);
    for (int round = 0; round < 2; round++) {
        OK(LAUNCH(add_float, 1, 2, NULL, &on_device));
        OK(LAUNCH(add_float, 1, 2, NULL, &on_host));
    }
    OK(cuCtxSynchronize());
    HOLDS(*on_host == 6);
}

SCENARIO(a_long_run_of_launches_keeps_its_order) {
    enum { LAUNCHES = 3000 };
    start();
    CUfunction add = kernel("add");
    CUdeviceptr word = device_words(1);
    for (int i = 0; i < LAUNCHES; i++) {
        OK(LAUNCH(add, 1, 1, NULL, &word, &i));
    }
    EQUAL(word_at(word), LAUNCHES * (LAUNCHES - 1) / 2);
}

// Two grids that each fill the GPU, in streams that could run side by side.
SCENARIO(cooperative_grids_fill_the_gpu) {
    enum { THREADS = 256, ROUNDS = 3 };
    start();
    HOLDS(attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH));
    CUfunction pass_around = kernel("pass_around");
    int each;
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&each, pass_around, THREADS, 0));
    int blocks = each * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    HOLDS(blocks > 1);

    int words[blocks];
    for (int i = 0; i < blocks; i++) {
        words[i] = 10 * i;
    }
    CUdeviceptr rings[] = {device_words(blocks), device_words(blocks)};
    CUstream streams[] = {new_stream(CU_STREAM_NON_BLOCKING), new_stream(CU_STREAM_NON_BLOCKING)};
    for (int i = 0; i < 2; i++) {
        void *arguments[] = {&rings[i], &(int){ROUNDS}};
        OK(cuMemcpyHtoDAsync(rings[i], words, sizeof words, streams[i]));
        FAILS(cuLaunchCooperativeKernel(pass_around, blocks + 1, 1, 1, THREADS, 1, 1, 0, streams[i], arguments),
              COOPERATIVE_LAUNCH_TOO_LARGE);
        OK(cuLaunchCooperativeKernel(pass_around, blocks, 1, 1, THREADS, 1, 1, 0, streams[i], arguments));
    }
    OK(cuCtxSynchronize());
    for (int ring = 0; ring < 2; ring++) {
        OK(cuMemcpyDtoH(words, rings[ring], sizeof words));
        for (int i = 0; i < blocks; i++) {
            EQUAL(words[i], 10 * ((i + ROUNDS) % blocks) + ROUNDS);
        }
    }
}
