/* An LD_AUDIT module that watches a sample use the driver, for the judge. It is no part of the
 * product, and reads only what the sample itself receives.
 *
 * It appends one letter per observation to the file WITNESS_LOG: L for a launch that was accepted,
 * C for a copy to the host that it read, N for a copy that held a NaN.
 *
 * Integers can look like NaNs, so normally only the NaN that arithmetic generates counts. With
 * WITNESS_FLOATS set, the outputs are known to be floats: every NaN counts, and asynchronous
 * copies are waited for and read too.
 *
 * With WITNESS_ZERO set it clears new device memory, for a sample that reads some unwritten.
 *
 * The judge's own test builds it with -DSKIP_KERNELS, which drops every launch, or -DPOISON, which
 * fills new device memory with NaNs and runs one thread of each kernel.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A tail call would overwrite arguments on the stack that the caller never made room for. */
#pragma GCC optimize("no-optimize-sibling-calls")

/* Every watched function takes at most eleven integers or pointers, so one type serves for all. */
typedef uintptr_t word;
#define PARAMETERS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k
typedef int (*function)(PARAMETERS);
typedef int (*look_up_function)(const char *, void **, int, uint64_t, void *);

static int log_file = -1, floats, fill = -1;
static look_up_function look_up;

static void note(char letter) {
    if (write(log_file, &letter, 1) != 1) abort();
}

static void read_copy(const char *bytes, size_t size) {
    note('C');
    for (size_t at = 0; at + 4 <= size; at += 4) {
        uint32_t magnitude;
        memcpy(&magnitude, bytes + at, 4);
        magnitude &= 0x7fffffff;
        if (floats ? magnitude > 0x7f800000 : magnitude == 0x7fc00000 || magnitude == 0x7ff80000) {
            note('N');
            return;
        }
    }
}

static function driver(const char *name, int per_thread) {
    void *found = NULL;
    if (!look_up || look_up(name, &found, 12000, per_thread ? 2 : 0, NULL) || !found) abort();
    return (function)found;
}

static int on_launch(function real, int per_thread, PARAMETERS) {
#ifdef SKIP_KERNELS
    return 0;
#endif
#ifdef POISON
    b = c = d = e = f = g = 1;
#endif
    int result = real(ARGUMENTS);
    if (!result) note('L');
    return result;
}

static int on_copy(function real, int per_thread, PARAMETERS) {
    int result = real(ARGUMENTS);
    if (!result) read_copy((const char *)a, c);
    return result;
}

static int on_async_copy(function real, int per_thread, PARAMETERS) {
    int result = real(ARGUMENTS);
    if (result || !floats) return result;
    result = driver("cuStreamSynchronize", per_thread)(d, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    if (!result) read_copy((const char *)a, c);
    return result;
}

static int on_allocation(function real, int per_thread, PARAMETERS) {
    int result = real(ARGUMENTS);
    if (result || fill < 0) return result;
    return driver("cuMemsetD8", 0)(*(word *)a, fill, b, 0, 0, 0, 0, 0, 0, 0, 0);
}

static int on_look_up(function real, int per_thread, PARAMETERS);

/* The name that cuGetProcAddress knows, the suffix of the exported symbol, and the handler. */
#define WATCHED(X)                              \
    X(cuGetProcAddress, "_v2", on_look_up)      \
    X(cuLaunchKernel, "", on_launch)            \
    X(cuLaunchKernelEx, "", on_launch)          \
    X(cuLaunchCooperativeKernel, "", on_launch) \
    X(cuGraphLaunch, "", on_launch)             \
    X(cuMemcpyDtoH, "_v2", on_copy)             \
    X(cuMemcpyDtoHAsync, "_v2", on_async_copy)  \
    X(cuMemAlloc, "_v2", on_allocation)

#define WRAPPERS(name, suffix, handler)                                                     \
    static function name##_real[2];                                                         \
    static int name##_legacy(PARAMETERS) { return handler(name##_real[0], 0, ARGUMENTS); }  \
    static int name##_per_thread(PARAMETERS) { return handler(name##_real[1], 1, ARGUMENTS); }
WATCHED(WRAPPERS)

static const struct watched {
    const char *name, *symbol;
    function *real, wrapper[2];
} watched[] = {
#define ROW(name, suffix, handler) {#name, #name suffix, name##_real, {name##_legacy, name##_per_thread}},
    WATCHED(ROW){0}};

static int on_look_up(function real, int unused, PARAMETERS) {
    look_up = (look_up_function)real;
    int result = real(ARGUMENTS), per_thread = d == 2;
    function *found = (function *)b;
    if (result || !*found) return result;
    /* The first row is this function, whose form before CUDA 12 is left alone. */
    for (const struct watched *row = watched + ((int)c < 12000); row->name; row++) {
        if (strcmp(row->name, (const char *)a)) continue;
        row->real[per_thread] = *found;
        *found = row->wrapper[per_thread];
    }
    return result;
}

unsigned la_version(unsigned version) {
    floats = getenv("WITNESS_FLOATS") != NULL;
    if (getenv("WITNESS_ZERO")) fill = 0;
#ifdef POISON
    fill = 0xff;
#endif
    log_file = open(getenv("WITNESS_LOG"), O_WRONLY | O_APPEND | O_CLOEXEC);
    return LAV_CURRENT;
}

unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie) {
    return strstr(object->l_name, "libcuda.so") ? LA_FLG_BINDTO : LA_FLG_BINDFROM;
}

uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from, uintptr_t *to,
                       unsigned *flags, const char *name) {
    for (const struct watched *row = watched; row->name; row++) {
        if (strcmp(row->symbol, name)) continue;
        row->real[0] = (function)symbol->st_value;
        return (uintptr_t)row->wrapper[0];
    }
    return symbol->st_value;
}
