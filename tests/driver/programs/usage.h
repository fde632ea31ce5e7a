// What the process holds, for the scenarios that look for leaks.
#pragma once
#include "scenario.h"

typedef struct {
    int64_t device_bytes, heap_bytes, resident_bytes, threads, files;
} Usage;

Usage usage(void);
void print_growth(Usage before, Usage after);
