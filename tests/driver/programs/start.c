// Starting the driver.
#include "scenario.h"

SCENARIO(a_linked_program_runs_a_kernel) {
    start();
    CUdeviceptr words = device_words(96);
    OK(LAUNCH(kernel("add"), 3, 32, NULL, &words, &(int){7}));
    EQUAL(word_at(words + 95 * sizeof(int)), 7);
}

SCENARIO(without_a_gpu) {
    int number;
    OK(cuDriverGetVersion(&number));
    HOLDS(number >= 12000);
    FAILS(cuInit(0), NO_DEVICE);
    FAILS(cuInit(0), NO_DEVICE);
    FAILS(cuDeviceGetCount(&number), NOT_INITIALIZED);
}
