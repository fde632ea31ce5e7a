// The kernel that calls.c launches, built once by nvcc and once as HIP.
extern "C" __attribute__((global)) void add(int *word, int value) { *word += value; }
