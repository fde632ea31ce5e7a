// Times an all-reduce between two GPUs through Cuprite's NCCL and through RCCL itself, in one process.
// A figure is the calling thread's CPU time for each call, as the median of the batches. The emulated GPUs
// disturb that thread, so the two sides take short turns within a batch. The GPUs catch up between batches.
#include <dlfcn.h>

#include "host_time.h"

enum { BATCHES = 11, TURN = 16, RANKS = 2, COUNT = 64, INT32 = 2, SUM = 0, NON_BLOCKING = 1 };
static const double TARGET = 1.15;

// The two APIs have the same shapes. Each side has its own functions, and its own kind of handle.
static struct {
    int (*init_all)(void **comms, int count, const int *devices), (*group_start)(void), (*group_end)(void);
    int (*all_reduce)(void *from, void *to, size_t count, int type, int op, void *comm, void *stream);
    int (*create_stream)(void **stream, int flags), (*synchronize)(void *stream);
    int (*allocate)(void **address, size_t size), (*fill)(void *address, int word, size_t count, void *stream);
    int (*read)(void *to, void *from, size_t size);
    void *comm[RANKS], *stream[RANKS], *from[RANKS], *to[RANKS];
} sides[SIDES];

static void *find(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_NOW), *function = handle ? dlsym(handle, name) : NULL;
    if (!function) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return function;
}

static const char *const RUNTIMES[SIDES] = {"libcuda.so.1", "libamdhip64.so.7"};
static const char *const COLLECTIVES[SIDES] = {"libnccl.so.2", "librccl.so.1"};
#define RUNTIME(cuda, hip) find(RUNTIMES[side], side == CUDA ? cuda : hip)

static void select_device(int side, int device) {
    void *context;
    int (*retain)(void **, int) = RUNTIME("cuDevicePrimaryCtxRetain", "hipDevicePrimaryCtxRetain");
    int (*make_current)(void *) = RUNTIME("cuCtxSetCurrent", "hipCtxSetCurrent");
    OK(retain(&context, device));
    OK(make_current(context));
}

static void set_up(int side) {
    typeof(*sides) *it = &sides[side];
    it->init_all = find(COLLECTIVES[side], "ncclCommInitAll");
    it->group_start = find(COLLECTIVES[side], "ncclGroupStart");
    it->group_end = find(COLLECTIVES[side], "ncclGroupEnd");
    it->all_reduce = find(COLLECTIVES[side], "ncclAllReduce");
    it->create_stream = RUNTIME("cuStreamCreate", "hipStreamCreateWithFlags");
    it->synchronize = RUNTIME("cuStreamSynchronize", "hipStreamSynchronize");
    it->allocate = RUNTIME("cuMemAlloc_v2", "hipMalloc");
    it->fill = RUNTIME("cuMemsetD32Async", "hipMemsetD32Async");
    it->read = RUNTIME("cuMemcpyDtoH_v2", "hipMemcpyDtoH");
    OK(it->init_all(it->comm, RANKS, NULL));
    for (int rank = 0; rank < RANKS; rank++) {
        select_device(side, rank);
        OK(it->create_stream(&it->stream[rank], NON_BLOCKING));
        OK(it->allocate(&it->from[rank], COUNT * sizeof(int)));
        OK(it->allocate(&it->to[rank], COUNT * sizeof(int)));
    }
}

static void all_reduce(int side, int rank) {
    typeof(*sides) *it = &sides[side];
    OK(it->all_reduce(it->from[rank], it->to[rank], COUNT, INT32, SUM, it->comm[rank], it->stream[rank]));
}

static void first_rank(int side) { all_reduce(side, 0); }
static void second_rank(int side) { all_reduce(side, 1); }

static void both_ranks(int side) {
    OK(sides[side].group_start());
    all_reduce(side, 0);
    all_reduce(side, 1);
    OK(sides[side].group_end());
}

static void fill(int side, int round) {
    for (int rank = RANKS - 1; rank >= 0; rank--) {
        select_device(side, rank);
        OK(sides[side].fill(sides[side].from[rank], round + 100 * rank, COUNT, sides[side].stream[rank]));
    }
}

static void check(int side, int round) {
    for (int rank = 0, sums[COUNT]; rank < RANKS; rank++) {
        OK(sides[side].synchronize(sides[side].stream[rank]));
        OK(sides[side].read(sums, sides[side].to[rank], sizeof sums));
        OK(sums[0] != 2 * round + 100 || sums[COUNT - 1] != sums[0]);
    }
}

static double time_of(void (*call)(int), int side, int count) {
    double start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < count; i++) {
        call(side);
    }
    return nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;
}

static void compare(const char *name, void (*call)(int)) {
    double times[SIDES][BATCHES] = {0};
    for (int round = 0; round < BATCHES; round++) {
        for (int side = 0; side < SIDES; side++) {
            fill(side, round);
            time_of(call, side, UNTIMED);
        }
        for (int turn = 0; turn < SIDES * WORK_BATCH / TURN; turn++) {
            times[turn % SIDES][round] += time_of(call, turn % SIDES, TURN) / WORK_BATCH;
        }
        for (int side = 0; side < SIDES; side++) {
            time_of(second_rank, side, call == first_rank ? UNTIMED + WORK_BATCH : 0);
            check(side, round);
        }
    }
    report(name, BATCHES, times, TARGET);
}

int main(void) {
    set_up(CUDA);
    set_up(HIP);
    // This comes first, since the ranks may have to meet in their first operation.
    compare("All-reduce on two GPUs in a group / the same in RCCL", both_ranks);
    compare("One rank's all-reduce / RCCL's `ncclAllReduce`", first_rank);
}
