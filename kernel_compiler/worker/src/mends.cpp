// Small machine passes that keep faults of LLVM 22's AMDGPU back end from miscompiling a kernel.

#include <llvm/CodeGen/LiveIntervals.h>
#include <llvm/CodeGen/LiveStacks.h>
#include <llvm/CodeGen/MachineCycleAnalysis.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/Target/RegisterTargetPassConfigCallback.h>

using namespace llvm;

// From the AMDGPU back end, whose headers are not installed.
namespace llvm {
extern char &SILateBranchLoweringPassID;
extern char &SILowerSGPRSpillsLegacyID;
extern char &SILowerWWMCopiesLegacyID;
extern char &SIMemoryLegalizerID;
} // namespace llvm

namespace {

SmallVector<MachineInstr *> findAll(MachineFunction &function,
                                    function_ref<bool(const MachineInstr &)> isWanted) {
  SmallVector<MachineInstr *> found;
  for (MachineBasicBlock &block : function)
    for (MachineInstr &instruction : make_filter_range(block, isWanted))
      found.push_back(&instruction);
  return found;
}

// Scalars are spilled into the lanes of a vector register, whose life LLVM starts at the point that
// dominates its spills. If that point is in a loop, the register counts as dead on the way round, and
// the allocator uses it for something else. A scalar that has no value before the loop, such as a
// predicate that an earlier trip sets, is then lost. So such lives are started with the function.
// LLVM's pull request 186348 mends this in later releases.
bool keepSpillLanes(MachineFunction &function, const Pass &pass) {
  // The back end marks these definitions with its first flag for the assembly printer.
  auto starts = findAll(function, [](const MachineInstr &it) {
    return it.isImplicitDef() && (it.getAsmPrinterFlags() & MachineInstr::TAsmComments);
  });
  if (starts.empty())
    return false;
  MachineCycleInfo cycles;
  cycles.compute(function);
  erase_if(starts, [&](MachineInstr *start) { return !cycles.getCycle(start->getParent()); });
  auto *wrapper = pass.getAnalysisIfAvailable<LiveIntervalsWrapperPass>();
  LiveIntervals *lives = wrapper ? &wrapper->getLIS() : nullptr;
  MachineBasicBlock &entry = function.front();
  for (MachineInstr *start : starts) {
    Register lanes = start->getOperand(0).getReg();
    if (lives) {
      lives->removeInterval(lanes);
      lives->RemoveMachineInstrFromMaps(*start);
    }
    entry.splice(entry.getFirstTerminator(), start->getParent(), start);
    // A trip's last write and last read are the last no longer.
    for (MachineOperand &operand : function.getRegInfo().reg_nodbg_operands(lanes))
      operand.isDef() ? operand.setIsDead(false) : operand.setIsKill(false);
    if (lives) {
      lives->InsertMachineInstrInMaps(*start);
      lives->createAndComputeVirtRegInterval(lanes);
    }
  }
  return !starts.empty();
}

// Those registers can be spilled in turn, and then all their lanes are stored, running or not. LLVM
// lets such a spill share its memory with an ordinary one that the running lanes no longer need, but
// that the others do. So every spill that exists by now is made to last for the whole function.
bool keepWholeWaveSlotsApart(MachineFunction &, const Pass &pass) {
  auto *stacks = pass.getAnalysisIfAvailable<LiveStacksWrapperLegacy>();
  auto *indexes = pass.getAnalysisIfAvailable<SlotIndexesWrapperPass>();
  if (!stacks || !indexes)
    report_fatal_error("LLVM has forgotten the lives of its spills");
  SlotIndexes &all = indexes->getSI();
  for (auto &[slot, life] : stacks->getLS())
    if (!life.empty())
      life.addSegment({all.getZeroIndex(), all.getLastIndex(), life.begin()->valno});
  return false;
}

// LLVM replaces a copy of the execution mask that has one use by the mask itself, even if other
// instructions write the same register: they then overwrite the mask. That befalls a ballot of all
// running lanes that goes round a loop. A second use, which reads nothing, keeps the copy.
bool keepMaskCopies(MachineFunction &function, const Pass &) {
  const MachineRegisterInfo &registers = function.getRegInfo();
  auto copies = findAll(function, [&](const MachineInstr &it) {
    if (!it.isFullCopy())
      return false;
    Register to = it.getOperand(0).getReg(), from = it.getOperand(1).getReg();
    return to.isVirtual() && !registers.hasOneDef(to) && from.isPhysical() &&
           StringRef(registers.getTargetRegisterInfo()->getName(from)).starts_with("EXEC");
  });
  for (MachineInstr *copy : copies)
    copy->addOperand(MachineOperand::CreateReg(copy->getOperand(0).getReg(), /*isDef=*/false,
                                               /*isImp=*/true, /*isKill=*/false, /*isDead=*/false,
                                               /*isUndef=*/true));
  return !copies.empty();
}

// A guard is empty assembly that is there only while LLVM sinks, and is known by its text's address.
constexpr char GUARD[] = "; guard";

MachineInstrBuilder addGuard(MachineInstr &beside, MachineBasicBlock::iterator before,
                             int effects) {
  const TargetInstrInfo &info = *beside.getMF()->getSubtarget().getInstrInfo();
  return BuildMI(*beside.getParent(), before, DebugLoc(), info.get(TargetOpcode::INLINEASM))
      .addExternalSymbol(GUARD)
      .addImm(InlineAsm::Extra_HasSideEffects | effects);
}

// LLVM sinks a load into the branch that uses it unless a store lies between, and does not take a
// fence for a store. The load then passes a barrier (LLVM's issue 181708). So each fence has a guard
// that counts as a store.
bool guardFences(MachineFunction &function, const Pass &) {
  const TargetInstrInfo &info = *function.getSubtarget().getInstrInfo();
  auto fences = findAll(function, [&](const MachineInstr &it) {
    return info.getName(it.getOpcode()) == "ATOMIC_FENCE";
  });
  for (MachineInstr *fence : fences)
    addGuard(*fence, fence, InlineAsm::Extra_MayStore);
  return !fences.empty();
}

// Not every instruction that crosses lanes is marked as convergent (LLVM's pull requests 178314,
// 182162 and 183334). LLVM sinks such a one into a branch that only some lanes take, and the others
// then lack their operands. So each has a guard that uses its result.
bool guardCrossLanes(MachineFunction &function, const Pass &) {
  const TargetInstrInfo &info = *function.getSubtarget().getInstrInfo();
  auto unmarked = findAll(function, [&](const MachineInstr &it) {
    StringRef name = info.getName(it.getOpcode());
    return !it.isConvergent() && it.getNumExplicitDefs() > 0 &&
           (name.starts_with("V_WMMA") || name.starts_with("V_PERMLANE") || name.ends_with("_dpp"));
  });
  for (MachineInstr *it : unmarked)
    addGuard(*it, std::next(it->getIterator()), 0)
        .addReg(it->getOperand(0).getReg(), RegState::Implicit);
  return !unmarked.empty();
}

bool removeGuards(MachineFunction &function, const Pass &) {
  auto guards = findAll(function, [](const MachineInstr &it) {
    return it.isInlineAsm() && it.getOperand(0).getSymbolName() == GUARD;
  });
  for (MachineInstr *guard : guards)
    guard->eraseFromParent();
  return !guards.empty();
}

// The waits of a fence are "soft": LLVM deletes one if nothing is in flight there. But it decides on
// its first walk through the code, before it has seen what a loop's earlier trip leaves in flight. A
// barrier at the top of a loop then does not wait for the stores at the bottom. So they are made hard.
bool keepFenceWaits(MachineFunction &function, const Pass &) {
  constexpr StringRef SOFT = "_soft";
  const TargetInstrInfo &info = *function.getSubtarget().getInstrInfo();
  auto waits = findAll(
      function, [&](const MachineInstr &it) { return info.getName(it.getOpcode()).ends_with(SOFT); });
  for (MachineInstr *wait : waits) {
    // Opcodes are in the order of their names.
    unsigned hard = wait->getOpcode();
    StringRef name = info.getName(hard).drop_back(SOFT.size());
    while (info.getName(hard) != name)
      if (hard-- == 0)
        report_fatal_error("LLVM has no instruction " + name);
    wait->setDesc(info.get(hard));
  }
  return !waits.empty();
}

// A barrier that only restrains the schedulers is no instruction, but LLVM takes it for a scalar one that
// parts the two sides of a hazard. So these go once the schedulers have run.
bool removeEmptyBarriers(MachineFunction &function, const Pass &) {
  const TargetInstrInfo &info = *function.getSubtarget().getInstrInfo();
  bool hasRemoved = false;
  for (MachineBasicBlock &block : function)
    for (MachineInstr &it : make_early_inc_range(block.instrs()))
      if (it.isMetaInstruction() && info.getName(it.getOpcode()).ends_with("_BARRIER")) {
        it.eraseFromBundle();
        hasRemoved = true;
      }
  return hasRemoved;
}

// On RDNA1, LDS and memory may not be used on either side of a branch without a wait for stores. LLVM
// lets an access through a generic pointer stand for memory, though it may go to LDS. So those wait.
bool guardFlatAccesses(MachineFunction &function, const Pass &) {
  const TargetSubtargetInfo &gpu = function.getSubtarget();
  if (!gpu.checkFeatures("+lds-branch-vmem-war-hazard"))
    return false;
  const TargetInstrInfo &info = *gpu.getInstrInfo();
  auto named = [&](StringRef start) {
    return findAll(function, [&](const MachineInstr &it) { return info.getName(it.getOpcode()).starts_with(start); });
  };
  auto accesses = named("FLAT_");
  if (accesses.empty() || named("DS_").empty())
    return false;
  unsigned wait = 0, null = 1;
  while (info.getName(wait) != "S_WAITCNT_VSCNT")
    wait++;
  while (StringRef(gpu.getRegisterInfo()->getName(null)) != "SGPR_NULL")
    null++;
  for (MachineInstr *access : accesses)
    BuildMI(*access->getParent(), access, access->getDebugLoc(), info.get(wait))
        .addReg(null, RegState::Undef).addImm(0);
  return true;
}

template <bool (*mend)(MachineFunction &, const Pass &)> struct Mend : MachineFunctionPass {
  static inline char ID = 0;
  Mend() : MachineFunctionPass(ID) {}

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(MachineFunction &function) override { return mend(function, *this); }
};

} // namespace

// From shortcuts.cpp.
bool takeShortcuts(MachineFunction &, const Pass &);

// Adds the passes to every compilation from now on.
extern "C" void cuprite_mend_llvm() {
  static RegisterTargetPassConfigCallback callback(
      [](TargetMachine &, PassManagerBase &, TargetPassConfig *passes) {
        passes->insertPass(&OptimizePHIsLegacyID, new Mend<takeShortcuts>);
        passes->insertPass(&OptimizePHIsLegacyID, new Mend<guardFences>);
        passes->insertPass(&OptimizePHIsLegacyID, new Mend<guardCrossLanes>);
        passes->insertPass(&MachineSinkingLegacyID, new Mend<removeGuards>);
        passes->insertPass(&MachineSchedulerID, new Mend<keepMaskCopies>);
        passes->insertPass(&SILowerSGPRSpillsLegacyID, new Mend<keepSpillLanes>);
        passes->insertPass(&SILowerWWMCopiesLegacyID, new Mend<keepWholeWaveSlotsApart>);
        passes->insertPass(&SIMemoryLegalizerID, new Mend<keepFenceWaits>);
        passes->insertPass(&SIMemoryLegalizerID, new Mend<guardFlatAccesses>);
        passes->insertPass(&SILateBranchLoweringPassID, new Mend<removeEmptyBarriers>);
      });
}
