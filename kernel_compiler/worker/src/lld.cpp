// lld has no C interface; this is the part of one that the worker needs.

#include <lld/Common/Driver.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/raw_ostream.h>

LLD_HAS_DRIVER(elf)

// Runs `ld.lld`, which reports to standard error. False means that it must not be run again.
extern "C" bool cuprite_lld(const char *const *arguments, size_t count) {
  lld::Result result =
      lld::lldMain({arguments, count}, llvm::errs(), llvm::errs(), {{lld::Gnu, &lld::elf::link}});
  return result.retCode == 0 && result.canRunAgain;
}

// build.rs points the symbols of the libraries that it leaves out at these two.
extern "C" void cuprite_skip() {}
extern "C" void cuprite_not_linked() { llvm::report_fatal_error("the worker has no zstd"); }
