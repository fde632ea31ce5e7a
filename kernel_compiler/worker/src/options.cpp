// LLVM's C interface can set options, but cannot take them back.

#include <llvm/Support/CommandLine.h>

// Replaces all of LLVM's options by these words, the first of which names the program.
extern "C" void cuprite_set_options(const char *const *words, size_t count) {
  llvm::cl::ResetAllOptionOccurrences();
  llvm::cl::ParseCommandLineOptions(count, words);
}
