// Mends a fault in LLVM 22's spilling of scalar registers (mended upstream by pull request 186348).
//
// Scalars are spilled into the lanes of a vector register, whose life LLVM starts at the point that
// dominates its spills. If that point is in a loop, the register counts as dead on the way round, and
// the allocator uses it for something else. A scalar that has no value before the loop, such as a
// predicate that an earlier trip sets, is then lost. So this pass starts such lives with the function.

#include <llvm/CodeGen/LiveIntervals.h>
#include <llvm/CodeGen/MachineCycleAnalysis.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/Target/RegisterTargetPassConfigCallback.h>

using namespace llvm;

// From the AMDGPU back end, whose headers are not installed.
namespace llvm {
extern char &SILowerSGPRSpillsLegacyID;
}

namespace {

// The back end marks these definitions with its only flag for the assembly printer.
bool startsSpillLanes(const MachineInstr &instruction) {
  return instruction.isImplicitDef() &&
         (instruction.getAsmPrinterFlags() & MachineInstr::TAsmComments);
}

struct KeepSpillLanes : MachineFunctionPass {
  static inline char ID = 0;
  KeepSpillLanes() : MachineFunctionPass(ID) {}

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(MachineFunction &function) override {
    SmallVector<MachineInstr *> starts;
    for (MachineBasicBlock &block : function)
      for (MachineInstr &instruction : make_filter_range(block, startsSpillLanes))
        starts.push_back(&instruction);
    if (starts.empty())
      return false;

    MachineCycleInfo cycles;
    cycles.compute(function);
    erase_if(starts, [&](MachineInstr *start) { return !cycles.getCycle(start->getParent()); });
    auto *wrapper = getAnalysisIfAvailable<LiveIntervalsWrapperPass>();
    LiveIntervals *lives = wrapper ? &wrapper->getLIS() : nullptr;
    MachineBasicBlock &entry = function.front();
    for (MachineInstr *start : starts) {
      Register lanes = start->getOperand(0).getReg();
      if (lives) {
        lives->removeInterval(lanes);
        lives->RemoveMachineInstrFromMaps(*start);
      }
      entry.splice(entry.getFirstTerminator(), start->getParent(), start);
      if (lives) {
        lives->InsertMachineInstrInMaps(*start);
        lives->createAndComputeVirtRegInterval(lanes);
      }
    }
    return !starts.empty();
  }
};

} // namespace

// Adds the pass to every compilation from now on.
extern "C" void cuprite_keep_spill_lanes() {
  static RegisterTargetPassConfigCallback callback(
      [](TargetMachine &, PassManagerBase &, TargetPassConfig *passes) {
        passes->insertPass(&SILowerSGPRSpillsLegacyID, new KeepSpillLanes);
      });
}
