// The kernels that calls.c launches, built once by nvcc and once as HIP.
extern "C" __attribute__((global)) void add(int *word, int value) { *word += value; }

static __attribute__((device)) unsigned long long nanoseconds() {
#ifdef __HIP__
    return 10 * __builtin_readsteadycounter();
#else
    unsigned long long now;
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now));
    return now;
#endif
}

extern "C" __attribute__((global)) void last(int microseconds) {
    for (unsigned long long start = nanoseconds(); nanoseconds() - start < 1000ull * microseconds;) {
    }
}
