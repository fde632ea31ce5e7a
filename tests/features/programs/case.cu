#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>
#include <string>

#include "case.h"

static std::map<std::string, void (*)()> &cases() {
    static std::map<std::string, void (*)()> all;
    return all;
}

static size_t checked, hash;

bool add_case(const char *name, void (*run)()) { return cases().emplace(name, run).second; }

void check(const char *file, int line, const char *what, double value, double expected, double tolerance) {
    if (!(fabs(value - expected) <= tolerance)) {
        fprintf(stderr, "%s:%d: %s is %.9g, not within %g of %.9g\n", file, line, what, value, tolerance, expected);
        exit(1);
    }
    checked++;
    hash = hash * 31 + std::hash<double>()(value);
}

float uniform() {
    static std::mt19937 engine;
    return (engine() >> 8) / 16777216.0f;
}

cudaResourceDesc resource(cudaArray_t array) {
    cudaResourceDesc made = {cudaResourceTypeArray};
    made.res.array.array = array;
    return made;
}

cudaTextureDesc filtered(cudaTextureAddressMode mode, cudaTextureReadMode read) {
    cudaTextureDesc made = {{mode, mode, mode}, cudaFilterModeLinear, read};
    made.normalizedCoords = 1;
    return made;
}

cudaTextureObject_t texture_of(cudaResourceDesc resource, cudaTextureDesc sampling) {
    cudaTextureObject_t made;
    OK(cudaCreateTextureObject(&made, &resource, &sampling, nullptr));
    return made;
}

int main(int, char **arguments) {
    cases().at(arguments[1])();
    printf("checked %zu values, hash %zx\n", checked, hash);
}
