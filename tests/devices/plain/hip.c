// What each report's user met, with HIP alone: `hip ACTION [CODE_OBJECT]` prints HIP's answers.
// It loads whichever release is under test, so it declares the few calls that it needs itself.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *hip;

#define CALL(name, ...) ((int (*)())dlsym(hip, #name))(__VA_ARGS__)

static void load(void) {
    static const char *const folders[] = {"lib", "lib/x86_64-linux-gnu"};
    for (int attempt = 0; attempt < 6 && !hip; attempt++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%s/libamdhip64.so.%d", getenv("CUPRITE_HIP"), folders[attempt % 2],
                 5 + attempt / 2);
        hip = dlopen(path, RTLD_NOW);
    }
    if (!hip || CALL(hipInit, 0) != 0) {
        fprintf(stderr, "HIP did not start\n");
        exit(2);
    }
}

int main(int count, char **arguments) {
    load();
    const char *action = count > 1 ? arguments[1] : "";
    void *module, *function, *memory;
    if (strcmp(action, "ask-about-host-memory") == 0) {
        char attributes[64];
        CALL(hipPointerGetAttributes, attributes, calloc(1, 64));
    } else if (strcmp(action, "ask-for-free-memory") == 0) {
        size_t available, total;
        printf("%s\n", CALL(hipMemGetInfo, &available, &total) ? "failed" : "worked");
    } else if (strcmp(action, "load") == 0 && count == 3) {
        printf("%s\n", CALL(hipModuleLoad, &module, arguments[2]) ? "failed" : "worked");
    } else if (strcmp(action, "overrun") == 0 && count == 3) {
        size_t size = 4 << 20;
        if (CALL(hipModuleLoad, &module, arguments[2]) || CALL(hipModuleGetFunction, &function, module, "store") ||
            CALL(hipMalloc, &memory, size)) {
            return 2;
        }
        char *beyond = (char *)memory + size;
        CALL(hipModuleLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&beyond}, NULL);
        printf("error %d\n", CALL(hipDeviceSynchronize));
    } else {
        return 2;
    }
    return 0;
}
