// What the process holds, and that long runs leave it as it was.
#include "usage.h"

#include <dirent.h>
#include <glob.h>
#include <malloc.h>

static int entries(const char *folder) {
    DIR *listing = opendir(folder);
    int count = 0;
    while (readdir(listing)) {
        count++;
    }
    closedir(listing);
    return count;
}

// The driver destroys streams and code on threads of its own, which no call waits for.
static int has_helper_threads(void) {
    glob_t names;
    int found = 0;
    EQUAL(glob("/proc/self/task/*/comm", 0, NULL, &names), 0);
    for (size_t i = 0; i < names.gl_pathc; i++) {
        char name[16] = "";
        FILE *file = fopen(names.gl_pathv[i], "r");
        if (file) {
            found |= fgets(name, sizeof name, file) && strncmp(name, "cuprite-", 8) == 0;
            fclose(file);
        }
    }
    globfree(&names);
    return found;
}

static int64_t resident_bytes(void) {
    FILE *file = fopen("/proc/self/statm", "r");
    long pages;
    EQUAL(fscanf(file, "%*d %ld", &pages), 1);
    fclose(file);
    return pages * getpagesize();
}

Usage usage(void) {
    do {
        usleep(100000);
    } while (has_helper_threads());
    size_t free, total;
    CUcontext context;
    OK(cuCtxCreate(&context, NULL, 0, 0));
    OK(cuMemGetInfo(&free, &total));
    OK(cuCtxDestroy(context));
    struct mallinfo2 heap = mallinfo2();
    return (Usage){total - free, heap.uordblks + heap.hblkhd, resident_bytes(), entries("/proc/self/task"),
                   entries("/proc/self/fd")};
}

void print_growth(Usage before, Usage after) {
    printf("more in use: %ld bytes on the device, %ld on the heap, %ld resident, %ld threads, %ld files\n",
           after.device_bytes - before.device_bytes, after.heap_bytes - before.heap_bytes,
           after.resident_bytes - before.resident_bytes, after.threads - before.threads, after.files - before.files);
    fflush(stdout);
}

// A first run fills the pools and caches. The smallest leak, one block of the heap in each round,
// would be 32 bytes a round. ROCr keeps 8 for each code object ever loaded, in an array that doubles.
static void stays_flat(void (*run)(int rounds), int first_rounds, int rounds) {
    start();
    run(first_rounds);
    Usage before = usage();
    run(rounds);
    Usage after = usage();
    print_growth(before, after);
    EQUAL(after.device_bytes, before.device_bytes);
    HOLDS(after.heap_bytes - before.heap_bytes < 16 * rounds);
    HOLDS(after.resident_bytes - before.resident_bytes < 8 << 20);
    HOLDS(after.threads <= before.threads && after.files <= before.files);
}

static void add_ones(CUfunction add, int launches) {
    CUdeviceptr word = device_words(1);
    int one = 1;
    for (int launch = 0; launch < launches; launch++) {
        OK(LAUNCH(add, 1, 1, NULL, &word, &one));
    }
    EQUAL(word_at(word), launches);
    OK(cuMemFree(word));
}

static void load_and_launch(int launches) {
    CUmodule module = load_kernels();
    add_ones(find(module, "add"), launches);
    OK(cuModuleUnload(module));
}

static void cycles(int count) {
    for (int cycle = 0; cycle < count; cycle++) {
        load_and_launch(1);
    }
}

SCENARIO(launches_leak_nothing) { stays_flat(load_and_launch, 30000, 100000); }

SCENARIO(loading_and_allocating_leak_nothing) { stays_flat(cycles, 2000, 10000); }
