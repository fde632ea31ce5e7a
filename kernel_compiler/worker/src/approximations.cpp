// Keeps LLVM from working out what the hardware only approximates.
//
// LLVM evaluates a reciprocal or a sine of a constant exactly, and the GPU may be a bit off. Which
// operands are constants depends on how hard LLVM looks, so two compilations of one kernel would give
// different results. Each operand is therefore hidden while LLVM optimises.

#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>
#include <llvm/PassRegistry.h>
#include <llvm/Target/RegisterTargetPassConfigCallback.h>

using namespace llvm;

namespace {

bool isApproximate(const IntrinsicInst &call) {
  switch (call.getIntrinsicID()) {
  case Intrinsic::amdgcn_exp2:
  case Intrinsic::amdgcn_log:
  case Intrinsic::amdgcn_rcp:
  case Intrinsic::amdgcn_rsq:
  case Intrinsic::amdgcn_sqrt:
    return true;
  default:
    return isa<FPMathOperator>(call) && call.hasApproxFunc();
  }
}

// Takes the fences away again, since LLVM 22 cannot select them and they would cost the operands'
// free negations. Instruction selection evaluates constants too, and finds more of them in code that
// was hardly optimised. Empty assembly hides those.
struct RemoveFences : FunctionPass {
  static inline char ID = 0;
  bool isOptimised;
  explicit RemoveFences(bool isOptimised) : FunctionPass(ID), isOptimised(isOptimised) {}

  bool runOnFunction(Function &function) override {
    bool hasChanged = false;
    for (Instruction &it : make_early_inc_range(instructions(function))) {
      auto *fence = dyn_cast<IntrinsicInst>(&it);
      if (!fence || fence->getIntrinsicID() != Intrinsic::arithmetic_fence)
        continue;
      Value *operand = fence->getArgOperand(0);
      if (isa<Constant>(operand) || !isOptimised) {
        auto *type = FunctionType::get(fence->getType(), {fence->getType()}, false);
        CallInst *copy =
            IRBuilder<>(fence).CreateCall(InlineAsm::get(type, "", "=v,0", false), operand);
        copy->setDoesNotAccessMemory();
        operand = copy;
      }
      fence->replaceAllUsesWith(operand);
      fence->eraseFromParent();
      hasChanged = true;
    }
    return hasChanged;
  }
};

} // namespace

extern "C" void cuprite_hide_approximations(Module *module) {
  // The assembly makes values divergent, so it must be there before control flow is given its form.
  static RegisterTargetPassConfigCallback callback(
      [](TargetMachine &machine, PassManagerBase &, TargetPassConfig *passes) {
        const PassInfo *before =
            PassRegistry::getPassRegistry()->getPassInfo(StringRef("codegenprepare"));
        passes->insertPass(before->getTypeInfo(),
                           new RemoveFences(machine.getOptLevel() == CodeGenOptLevel::Aggressive));
      });
  for (Function &function : *module)
    for (Instruction &it : instructions(function))
      if (auto *call = dyn_cast<IntrinsicInst>(&it); call && isApproximate(*call)) {
        Value *operand = call->getArgOperand(0);
        call->setArgOperand(0,
                            IRBuilder<>(call).CreateArithmeticFence(operand, operand->getType()));
      }
}
