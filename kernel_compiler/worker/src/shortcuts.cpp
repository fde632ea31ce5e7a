// Replaces a few machine instructions by cheaper ones that give the same bits. This runs just after
// instruction selection, since in LLVM's IR the same changes would hide addresses from its analyses.

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

using namespace llvm;

namespace {

class Shortcuts {
  MachineRegisterInfo &registers;
  const TargetSubtargetInfo &gpu;
  const TargetInstrInfo &info;

  StringRef nameOf(const MachineInstr &it) const { return info.getName(it.getOpcode()); }

  // The back end's headers are not installed, so its opcodes and registers' parts are found by name.
  unsigned opcode(StringRef name) const {
    for (unsigned code = 0; code < info.getNumOpcodes(); code++)
      if (info.getName(code) == name)
        return code;
    report_fatal_error("LLVM has no instruction " + name);
  }

  unsigned part(StringRef name) const {
    const TargetRegisterInfo &all = *gpu.getRegisterInfo();
    for (unsigned index = 1; index < all.getNumSubRegIndices(); index++)
      if (all.getSubRegIndexName(index) == name)
        return index;
    report_fatal_error("LLVM has no part of a register " + name);
  }

  // The instruction that makes all of an operand, behind any copies.
  const MachineInstr *source(const MachineOperand &operand) const {
    if (!operand.isReg() || !operand.getReg().isVirtual() || operand.getSubReg())
      return nullptr;
    const MachineInstr *it = registers.getUniqueVRegDef(operand.getReg());
    const MachineInstr *copied = it && it->isCopy() ? source(it->getOperand(1)) : nullptr;
    return copied ? copied : it;
  }

  std::optional<int64_t> constant(const MachineOperand &operand) const {
    if (operand.isImm())
      return operand.getImm();
    const MachineInstr *it = source(operand);
    return it && it->isMoveImmediate() ? constant(it->getOperand(1)) : std::nullopt;
  }

  MachineInstrBuilder before(MachineInstr &it, unsigned code, Register result) const {
    return BuildMI(*it.getParent(), it, it.getDebugLoc(), info.get(code), result);
  }

  bool passOn(MachineInstr &it, Register result, const MachineOperand &operand) const {
    before(it, TargetOpcode::COPY, result).addReg(operand.getReg(), 0, operand.getSubReg());
    return true;
  }

  // The form of `v_alignbit_b32` that this GPU has. Their operands are alike.
  unsigned alignOpcode() const {
    static const unsigned OLD = opcode("V_ALIGNBIT_B32_opsel_e64"), TRUE16 = opcode("V_ALIGNBIT_B32_t16_e64"),
                          FAKE16 = opcode("V_ALIGNBIT_B32_fake16_e64");
    return !gpu.checkFeatures("+gfx11-insts") ? OLD : gpu.checkFeatures("+real-true16") ? TRUE16 : FAKE16;
  }

  // An index becomes an offset by a 64-bit shift, which is slow. Each half of the result takes one fast
  // instruction, and a signed index then needs none to widen it.
  bool splitShift(MachineInstr &it) const {
    std::optional<int64_t> by = constant(it.getOperand(1));
    const MachineOperand &wide = it.getOperand(2);
    if (!by || *by < 1 || *by > 31 || !source(wide))
      return false;
    static const unsigned LEFT = opcode("V_LSHLREV_B32_e64"), LOW = part("sub0"), HIGH = part("sub1");
    Register result = it.getOperand(0).getReg();
    const TargetRegisterClass *word =
        gpu.getRegisterInfo()->getSubRegisterClass(registers.getRegClass(result), LOW);
    auto add = [&](unsigned code) { return before(it, code, registers.createVirtualRegister(word)); };
    auto half = [&](unsigned which) { return add(TargetOpcode::COPY).addReg(wide.getReg(), 0, which).getReg(0); };

    Register low = half(LOW), top;
    if (const MachineInstr *sign = signOf(*source(wide), LOW)) {
      top = add(sign->getOpcode()).addImm(32 - *by).addReg(low).getReg(0);
    } else {
      Register high = half(HIGH);
      // Each source follows its modifiers, and the result's two come last.
      top = add(alignOpcode()).addImm(0).addReg(high).addImm(0).addReg(low).addImm(0).addImm(32 - *by)
                .addImm(0).addImm(0).getReg(0);
    }
    Register bottom = add(LEFT).addImm(*by).addReg(low).getReg(0);
    before(it, TargetOpcode::REG_SEQUENCE, result).addReg(bottom).addImm(LOW).addReg(top).addImm(HIGH);
    return true;
  }

  // The instruction that makes a pair's high word, if that only repeats the sign of its low word.
  const MachineInstr *signOf(const MachineInstr &pair, unsigned lowPart) const {
    if (!pair.isRegSequence() || pair.getNumOperands() != 5 || pair.getOperand(2).getImm() != lowPart)
      return nullptr;
    const MachineInstr *high = source(pair.getOperand(3));
    bool isSign = high && nameOf(*high) == "V_ASHRREV_I32_e64" && constant(high->getOperand(1)) == 31 &&
                  high->getOperand(2).isIdenticalTo(pair.getOperand(1));
    return isSign ? high : nullptr;
  }

  // Dynamic shared memory often starts at 0, which LLVM learns too late to simplify the sum.
  bool dropZero(MachineInstr &it) const {
    for (int zero : {1, 2})
      if (constant(it.getOperand(zero)) == 0 && it.getOperand(3 - zero).isReg())
        return passOn(it, it.getOperand(0).getReg(), it.getOperand(3 - zero));
    return false;
  }

  // Whether an f32 comes from a minimum or a maximum, in this lane or another. It is then no signalling
  // NaN, and is flushed if the mode flushes. A lane that is not running reads as 0.
  bool isExtreme(const MachineOperand &operand, SmallPtrSetImpl<const MachineInstr *> &seen) const {
    constexpr unsigned MOST_STEPS = 16;
    if (std::optional<int64_t> bits = constant(operand)) {
      APFloat number(bit_cast<float>(uint32_t(*bits)));
      return !number.isNaN() && !number.isDenormal();
    }
    const MachineInstr *it = source(operand);
    if (!it || seen.size() > MOST_STEPS)
      return false;
    // What goes round a loop is as good as what enters it.
    if (!seen.insert(it).second)
      return true;
    auto at = [&](unsigned index) { return isExtreme(it->getOperand(index), seen); };
    StringRef name = nameOf(*it);
    if (name == "V_MOV_B32_dpp" || name == "DS_BPERMUTE_B32" || name == "V_PERMLANE16_B32_e64" ||
        name == "V_PERMLANEX16_B32_e64")
      return at(2);
    if (it->isPHI()) {
      for (unsigned index = 1; index < it->getNumOperands(); index += 2)
        if (!at(index))
          return false;
      return true;
    }
    return is_contained({"V_MAX_F32_e64", "V_MIN_F32_e64", "V_MAX3_F32_e64", "V_MIN3_F32_e64"}, name);
  }

  // LLVM quiets each operand of a minimum or a maximum by `max(x, x)`, and forgets across lanes and
  // blocks which are quiet. Without that instruction, a step of a warp's reduction is one, with DPP.
  bool dropQuieting(MachineInstr &it) const {
    // Each source follows its modifiers, and the result's two come last.
    bool isPlain = all_of(ArrayRef{1, 3, 5, 6}, [&](int at) { return it.getOperand(at).getImm() == 0; });
    SmallPtrSet<const MachineInstr *, 16> seen;
    return isPlain && it.getOperand(2).isReg() && it.getOperand(2).isIdenticalTo(it.getOperand(4)) &&
           isExtreme(it.getOperand(2), seen) && passOn(it, it.getOperand(0).getReg(), it.getOperand(2));
  }

  // Empty assembly that hides a value's origin has done its work by now, and would cost a copy.
  // The convergent kind holds a value in its place, and stays.
  bool dropDisguise(MachineInstr &it) const {
    // The result and the operand each follow their flags.
    constexpr unsigned RESULT = InlineAsm::MIOp_FirstOperand + 1, OPERAND = RESULT + 2;
    return !*it.getOperand(0).getSymbolName() && !it.hasUnmodeledSideEffects() && !it.isConvergent() &&
           it.getNumOperands() > OPERAND && it.isRegTiedToDefOperand(OPERAND) &&
           passOn(it, it.getOperand(RESULT).getReg(), it.getOperand(OPERAND));
  }

public:
  explicit Shortcuts(MachineFunction &function)
      : registers(function.getRegInfo()), gpu(function.getSubtarget()), info(*gpu.getInstrInfo()) {}

  // Whether something that stands for `it` has been put before it.
  bool replace(MachineInstr &it) const {
    StringRef name = nameOf(it);
    return name == "V_LSHLREV_B64_e64" || name == "V_LSHLREV_B64_pseudo_e64" ? splitShift(it)
           : name == "V_ADD_U32_e64"                                         ? dropZero(it)
           : name == "V_MAX_F32_e64"                                         ? dropQuieting(it)
                                                                             : it.isInlineAsm() && dropDisguise(it);
  }
};

} // namespace

bool takeShortcuts(MachineFunction &function, const Pass &) {
  Shortcuts shortcuts(function);
  bool hasChanged = false;
  for (MachineBasicBlock &block : function)
    for (MachineInstr &it : make_early_inc_range(block))
      if (shortcuts.replace(it)) {
        it.eraseFromParent();
        hasChanged = true;
      }
  return hasChanged;
}
