// Commits the fault that the variable FAULT names, for a sanitizer to find.
#include <cstdlib>
#include <string>
#include <thread>

static char *volatile block;
static volatile int counter;

__attribute__((constructor)) static void commit() {
    std::string fault = getenv("FAULT") ? getenv("FAULT") : "";
    if (fault == "overrun") {
        block = static_cast<char *>(malloc(8));
        block[8] = 1;
    } else if (fault == "leak") {
        // On a thread of its own, so that no stack keeps the address.
        std::thread([] { block = static_cast<char *>(malloc(12345)), block = nullptr; }).join();
    } else if (fault == "race") {
        std::thread first([] { counter = 1; });
        counter = 2;
        first.join();
    }
}
