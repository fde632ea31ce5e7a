// What the programs share that time a call of Cuprite's beside AMD's own.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// Cuprite records an event of its own after every 256 operations, so each batch pays for one.
enum { WORK_BATCH = 256 };
// The thread has slept since its last batch, so the first calls of the next find the caches cold.
enum { UNTIMED = 16 };
enum { CUDA, HIP, SIDES };

#define OK(call)                                         \
    do {                                                 \
        int status = (call);                             \
        if (status != 0) {                               \
            fprintf(stderr, "%s: %d\n", #call, status);  \
            exit(1);                                     \
        }                                                \
    } while (0)

static double nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Prints the name, each side's median, and the highest ratio allowed.
static void report(const char *name, int batches, double times[SIDES][batches], double target) {
    for (int side = 0; side < SIDES; side++) {
        qsort(times[side], batches, sizeof(double), ascending);
    }
    printf("%s|%.0f|%.0f|%.2f\n", name, times[CUDA][batches / 2], times[HIP][batches / 2], target);
}
