// What the scenarios share. They form one program: `scenarios NAME KERNELS.ptx` runs one of them,
// and exits with 0 and nothing on standard error if all that it expects holds.
#pragma once
#define _GNU_SOURCE
#define CUDA_ENABLE_DEPRECATED

#include <cuda.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SCENARIO(name)                                    \
    static void name(void);                               \
    __attribute__((constructor)) static void add_##name(void) { \
        add_scenario(#name, name);                        \
    }                                                     \
    static void name(void)

#define EQUAL(value, expected) equal(__FILE__, __LINE__, #value, (int64_t)(value), (int64_t)(expected))
#define HOLDS(condition) EQUAL(!!(condition), 1)
#define OK(call) EQUAL(call, CUDA_SUCCESS)
#define FAILS(call, code) EQUAL(call, CUDA_ERROR_##code)

// Launches `blocks` by `threads`. The further arguments are the addresses of the kernel's.
#define LAUNCH(function, blocks, threads, stream, ...) \
    cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, (void *[]){__VA_ARGS__}, NULL)

void add_scenario(const char *name, void (*body)(void));
void equal(const char *file, int line, const char *what, int64_t value, int64_t expected);

// Starts the driver and makes device 0's primary context current.
CUcontext start(void);
int attribute(CUdevice_attribute which);
CUstream new_stream(unsigned flags);
CUevent new_event(void);

extern const char *kernels_path;
// A new copy of kernels.cu in the current context.
CUmodule load_kernels(void);
CUfunction find(CUmodule module, const char *name);
CUfunction kernel(const char *name);

// Zeroed memory.
CUdeviceptr device_words(size_t count);
volatile int *pinned_words(size_t count);
int word_at(CUdeviceptr address);

// Holds a stream up until the result is posted.
sem_t *block(CUstream stream);
pthread_t spawn(void *(*body)(void *), void *argument);
// Waits until a kernel or another thread has set a word.
void await(volatile int *word);
