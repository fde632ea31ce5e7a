#include "scenario.h"

// A scenario that hangs is killed after this long.
enum { DEADLINE_SECONDS = 900 };

static struct {
    const char *name;
    void (*body)(void);
} scenarios[128];
static size_t scenario_count;
const char *kernels_path;

void add_scenario(const char *name, void (*body)(void)) {
    HOLDS(scenario_count < sizeof scenarios / sizeof *scenarios);
    scenarios[scenario_count].name = name;
    scenarios[scenario_count++].body = body;
}

void equal(const char *file, int line, const char *what, int64_t value, int64_t expected) {
    if (value != expected) {
        fprintf(stderr, "%s:%d: %s is %ld, not %ld\n", file, line, what, value, expected);
        _exit(1);
    }
}

CUcontext start(void) {
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    return context;
}

int attribute(CUdevice_attribute which) {
    int value;
    OK(cuDeviceGetAttribute(&value, which, 0));
    return value;
}

CUstream new_stream(unsigned flags) {
    CUstream stream;
    OK(cuStreamCreate(&stream, flags));
    return stream;
}

CUevent new_event(void) {
    CUevent event;
    OK(cuEventCreate(&event, CU_EVENT_DEFAULT));
    return event;
}

CUmodule load_kernels(void) {
    CUmodule module;
    OK(cuModuleLoad(&module, kernels_path));
    return module;
}

CUfunction find(CUmodule module, const char *name) {
    CUfunction function;
    OK(cuModuleGetFunction(&function, module, name));
    return function;
}

CUfunction kernel(const char *name) { return find(load_kernels(), name); }

CUdeviceptr device_words(size_t count) {
    CUdeviceptr address;
    OK(cuMemAlloc(&address, count * sizeof(int)));
    OK(cuMemsetD32(address, 0, count));
    OK(cuStreamSynchronize(NULL));
    return address;
}

volatile int *pinned_words(size_t count) {
    void *words;
    OK(cuMemAllocHost(&words, count * sizeof(int)));
    return memset(words, 0, count * sizeof(int));
}

int word_at(CUdeviceptr address) {
    int word;
    OK(cuMemcpyDtoH(&word, address, sizeof word));
    return word;
}

static void wait_at(void *gate) {
    while (sem_wait(gate) != 0) {
    }
}

sem_t *block(CUstream stream) {
    sem_t *gate = malloc(sizeof *gate);
    EQUAL(sem_init(gate, 0, 0), 0);
    OK(cuLaunchHostFunc(stream, wait_at, gate));
    return gate;
}

pthread_t spawn(void *(*body)(void *), void *argument) {
    pthread_t thread;
    EQUAL(pthread_create(&thread, NULL, body, argument), 0);
    return thread;
}

void await(volatile int *word) {
    while (!*word) {
        usleep(1000);
    }
}

int main(int count, char **arguments) {
    alarm(DEADLINE_SECONDS);
    for (size_t i = 0; count == 3 && i < scenario_count; i++) {
        if (strcmp(arguments[1], scenarios[i].name) == 0) {
            kernels_path = arguments[2];
            scenarios[i].body();
            return 0;
        }
    }
    fprintf(stderr, "usage: %s SCENARIO KERNELS.ptx, where SCENARIO is one of\n", arguments[0]);
    for (size_t i = 0; i < scenario_count; i++) {
        fprintf(stderr, "  %s\n", scenarios[i].name);
    }
    return 2;
}
