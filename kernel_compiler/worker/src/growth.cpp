// Cuts up the shapes of code on which LLVM's time grows faster than their size. Each limit is high
// enough that the code around a cut is a small part of the whole.

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

using namespace llvm;

namespace {

// The first value of a phi that goes up or down in steps, or null if it is no such counter.
Use *startOfCounter(PHINode &phi) {
  if (phi.getNumIncomingValues() != 2 ||
      !(phi.getType()->isPointerTy() || phi.getType()->isIntegerTy(32) ||
        phi.getType()->isIntegerTy(64)))
    return nullptr;
  for (unsigned side : {0, 1}) {
    auto *step = dyn_cast<Instruction>(phi.getIncomingValue(side));
    if (step && isa<AddOperator, SubOperator, GEPOperator>(step) &&
        is_contained(step->operands(), &phi))
      return &phi.getOperandUse(1 - side);
  }
  return nullptr;
}

// When each loop's counter starts where the last one's ended, LLVM describes it in terms of all the
// loops before, in cubic time. Empty assembly makes it start afresh. Returns how many counters there are.
unsigned cutChainsOfLoops(Function &function) {
  constexpr unsigned MOST_LOOPS = 12;
  DenseMap<Value *, unsigned> loopsBehind;
  unsigned counters = 0;
  for (BasicBlock *block : ReversePostOrderTraversal(&function))
    for (Instruction &it : *block) {
      unsigned loops = 0;
      if (isa<BinaryOperator, CastInst, GetElementPtrInst>(it))
        for (Value *operand : it.operands())
          loops = std::max(loops, loopsBehind.lookup(operand));
      auto *phi = dyn_cast<PHINode>(&it);
      if (Use *start = phi ? startOfCounter(*phi) : nullptr) {
        counters++;
        loops = loopsBehind.lookup(*start) % MOST_LOOPS + 1;
        if (loopsBehind.lookup(*start) == MOST_LOOPS) {
          auto *type = FunctionType::get(it.getType(), {it.getType()}, false);
          IRBuilder<> builder(phi->getIncomingBlock(*start)->getTerminator());
          CallInst *copy =
              builder.CreateCall(InlineAsm::get(type, "", "=v,0", false), start->get());
          copy->setDoesNotAccessMemory();
          start->set(copy);
        }
      }
      if (loops)
        loopsBehind[&it] = loops;
    }
  return counters;
}

// The block with the most ways in.
BasicBlock &busiestBlock(Function &function) {
  std::pair<unsigned, BasicBlock *> busiest = {0, &function.front()};
  for (BasicBlock &block : function)
    busiest = std::max(busiest, {pred_size(&block), &block}, less_first());
  return *busiest.second;
}

// Passes that a module does without, because it has too much of what they are quadratic in.
struct Omissions : OptPassGate {
  StringSet<> passes;
  bool isEnabled() const override { return !passes.empty(); }
  bool shouldRunPass(StringRef name, StringRef) const override { return !passes.contains(name); }
};

// Gives a value a phi wherever a use can now be reached without it, by lanes that will not use it.
void restoreDominance(Function &function) {
  DominatorTree tree(function);
  for (BasicBlock &block : function)
    for (Instruction &it : block)
      for (Use &use : make_early_inc_range(it.uses())) {
        if (tree.dominates(&it, use))
          continue;
        auto *user = cast<Instruction>(use.getUser());
        auto *phi = dyn_cast<PHINode>(user);
        BasicBlock *place = phi ? phi->getIncomingBlock(use) : user->getParent();
        SSAUpdater updater;
        updater.Initialize(it.getType(), "");
        updater.AddAvailableValue(tree.findNearestCommonDominator(&block, place),
                                  PoisonValue::get(it.getType()));
        updater.AddAvailableValue(&block, &it);
        updater.RewriteUse(use);
      }
}

// A run of early exits to one block is a nest of as many branches, each of which keeps a mask of lanes
// until the end. So after every few exits, all lanes meet, and those that have left skip the next few.
bool flattenExits(BasicBlock &end, const DominatorTree &tree, const LoopInfo &loops) {
  constexpr unsigned FEW = 16;
  SmallVector<BasicBlock *> exits, group;
  for (BasicBlock *exit : predecessors(&end))
    if (auto *branch = dyn_cast<BranchInst>(exit->getTerminator());
        branch && branch->isConditional() && !exit->getUniqueSuccessor() && tree.getNode(exit) &&
        !loops.getLoopFor(exit))
      exits.push_back(exit);
  if (exits.size() < 4 * FEW)
    return false;
  sort(exits, [&](BasicBlock *a, BasicBlock *b) {
    return tree.getNode(a)->getDFSNumIn() < tree.getNode(b)->getDFSNumIn();
  });
  BasicBlock *previous = nullptr;
  for (BasicBlock *exit : exits) {
    // Each exit of a group lies behind the one before, so no new edge leads backwards.
    if (previous && !tree.dominates(previous, exit))
      group.clear();
    group.push_back(previous = exit);
    Instruction *branch = exit->getTerminator();
    unsigned onward = branch->getSuccessor(0) == &end;
    BasicBlock *next = branch->getSuccessor(onward);
    if (group.size() < FEW || !next->getSinglePredecessor())
      continue;
    FoldSingleEntryPHINodes(next);
    BasicBlock *meeting = SplitBlockPredecessors(&end, group, "");
    IRBuilder<> builder(BasicBlock::Create(end.getContext(), "", end.getParent(), meeting));
    BasicBlock *stays = builder.GetInsertBlock();
    builder.CreateBr(meeting);
    branch->setSuccessor(onward, stays);
    for (PHINode &phi : meeting->phis())
      phi.addIncoming(PoisonValue::get(phi.getType()), stays);
    meeting->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(meeting);
    PHINode *hasLeft = builder.CreatePHI(builder.getInt1Ty(), group.size() + 1);
    for (BasicBlock *from : predecessors(meeting))
      hasLeft->addIncoming(builder.getInt1(from != stays), from);
    builder.CreateCondBr(hasLeft, &end, next);
    group = {meeting};
  }
  return true;
}

// Only one block is tried, since a change outdates the analyses.
void flattenExits(Function &function) {
  DominatorTree tree(function);
  tree.updateDFSNumbers();
  if (flattenExits(busiestBlock(function), tree, LoopInfo(tree)))
    restoreDominance(function);
}

// The vectoriser, the sinker and both schedulers compare each access of a block with every other.
// None of them looks past a scheduling barrier, which is no instruction.
void cutLongBlock(BasicBlock &block, SmallVectorImpl<Instruction *> &cuts) {
  constexpr unsigned MOST_WEIGHT = 8192, WEIGHT_OF_LOAD = 12, WEIGHT_OF_STORE = 64;
  auto weightOf = [](const Instruction &it) -> unsigned {
    if (isa<PHINode, BitCastInst, ExtractElementInst, InsertElementInst, GetElementPtrInst>(it))
      return 0;
    return isa<LoadInst>(it)                   ? WEIGHT_OF_LOAD
           : isa<StoreInst, AtomicRMWInst>(it) ? WEIGHT_OF_STORE
                                               : 1;
  };
  auto endsRegion = [](const Instruction &it) {
    auto *call = dyn_cast<IntrinsicInst>(&it);
    return it.isTerminator() || (call && call->getIntrinsicID() == Intrinsic::amdgcn_sched_barrier);
  };
  for (auto first = block.begin(); first != block.end();) {
    auto region = make_range(first, std::find_if(first, block.end(), endsRegion));
    first = std::next(region.end());
    unsigned total = 0, sinceCut = 0;
    for (Instruction &it : region)
      total += weightOf(it);
    if (total <= MOST_WEIGHT)
      continue;
    unsigned share = divideCeil(total, divideCeil(total, MOST_WEIGHT));
    for (Instruction &it : region) {
      if (sinceCut >= share && weightOf(it)) {
        IRBuilder<> builder(&it);
        cuts.push_back(builder.CreateIntrinsic(Intrinsic::amdgcn_sched_barrier, builder.getInt32(0)));
        sinceCut = 0;
      }
      sinceCut += weightOf(it);
    }
  }
}

} // namespace

extern "C" void cuprite_cut_before_optimising(Module *module) {
  static Omissions omissions;
  omissions.passes.clear();
  module->getContext().setOptPassGate(omissions);
  for (Function &function : *module) {
    if (function.isDeclaration())
      continue;
    // This reads every branch on the way to each loop. NVIDIA's compiler has run it once already.
    if (cutChainsOfLoops(function) > 512)
      omissions.passes.insert("indvars");
    // The code generator runs this again, once the exits are flat.
    if (pred_size(&busiestBlock(function)) > 512)
      omissions.passes.insert("amdgpu-uniform-intrinsic-combine");
  }
}

extern "C" void cuprite_cut_after_optimising(Module *module) {
  for (Function &function : *module) {
    if (function.isDeclaration())
      continue;
    flattenExits(function);
    constexpr unsigned FEW_CUTS = 3;
    SmallVector<Instruction *> cuts;
    for (BasicBlock &block : function)
      cutLongBlock(block, cuts);
    // Some passes do look past a barrier. LLVM joins no block to the last if its address is taken.
    // The register coalescer takes longer over arrays that way.
    if (cuts.size() > FEW_CUTS && !isa<AllocaInst>(function.front().front()))
      for (Instruction *cut : cuts)
        BlockAddress::get(cut->getParent()->splitBasicBlock(cut));
  }
}
