// Replaces a few machine instructions by cheaper or safer ones that give the same bits. This runs just
// after instruction selection, since in LLVM's IR the same changes would hide addresses from its analyses.

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/StringMap.h>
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
  const unsigned LOW = part("sub0"), HIGH = part("sub1");

  StringRef nameOf(const MachineInstr &it) const { return info.getName(it.getOpcode()); }

  // The back end's headers are not installed, so its opcodes and registers' parts are found by name.
  unsigned opcode(StringRef name) const {
    static StringMap<unsigned> known;
    auto [entry, isNew] = known.try_emplace(name, 0);
    while (isNew && info.getName(entry->second) != name)
      if (++entry->second == info.getNumOpcodes())
        report_fatal_error("LLVM has no instruction " + name);
    return entry->second;
  }

  unsigned part(StringRef name) const {
    const TargetRegisterInfo &all = *gpu.getRegisterInfo();
    for (unsigned index = 1; index < all.getNumSubRegIndices(); index++)
      if (all.getSubRegIndexName(index) == name)
        return index;
    report_fatal_error("LLVM has no part of a register " + name);
  }

  // The instruction that makes all of an operand, behind any copies and the packing of registers.
  const MachineInstr *source(const MachineOperand &operand) const {
    if (!operand.isReg() || !operand.getReg().isVirtual())
      return nullptr;
    const MachineInstr *it = registers.getUniqueVRegDef(operand.getReg());
    const MachineInstr *copied = it && it->isCopy() ? source(it->getOperand(1)) : nullptr;
    it = copied ? copied : it;
    return it && operand.getSubReg() ? sourceOfPart(*it, operand.getSubReg()) : it;
  }

  const MachineInstr *sourceOfPart(const MachineInstr &whole, unsigned part) const {
    for (unsigned at = 1; whole.isRegSequence() && at < whole.getNumOperands(); at += 2)
      if (whole.getOperand(at + 1).getImm() == part)
        return source(whole.getOperand(at));
    return nullptr;
  }

  // The first letter of the class of a register: S for scalars, and V for vectors.
  char bank(const MachineOperand &operand) const {
    bool isVirtual = operand.isReg() && operand.getReg().isVirtual();
    return isVirtual ? *gpu.getRegisterInfo()->getRegClassName(registers.getRegClass(operand.getReg())) : 0;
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

  // The form of `v_alignbit_b32` that this GPU has, from GCN5 on. Their operands are alike.
  unsigned alignOpcode() const {
    return opcode(!gpu.checkFeatures("+gfx11-insts")  ? "V_ALIGNBIT_B32_opsel_e64"
                  : gpu.checkFeatures("+real-true16") ? "V_ALIGNBIT_B32_t16_e64"
                                                      : "V_ALIGNBIT_B32_fake16_e64");
  }

  // An index becomes an offset by a 64-bit shift, which is slow. Each half of the result takes one fast
  // instruction, and a signed index then needs none to widen it.
  bool splitShift(MachineInstr &it) const {
    std::optional<int64_t> by = constant(it.getOperand(1));
    const MachineOperand &wide = it.getOperand(2);
    if (!by || *by < 1 || *by > 31 || !source(wide))
      return false;
    Register result = it.getOperand(0).getReg();
    const TargetRegisterClass *word =
        gpu.getRegisterInfo()->getSubRegisterClass(registers.getRegClass(result), LOW);
    auto add = [&](unsigned code) { return before(it, code, registers.createVirtualRegister(word)); };
    auto half = [&](unsigned which) { return add(TargetOpcode::COPY).addReg(wide.getReg(), 0, which).getReg(0); };

    Register low = half(LOW), top;
    if (const MachineInstr *sign = signOf(*source(wide))) {
      top = add(sign->getOpcode()).addImm(32 - *by).addReg(low).getReg(0);
    } else if (!gpu.checkFeatures("+gfx9-insts")) {
      Register high = half(HIGH);
      top = add(opcode("V_ALIGNBIT_B32_e64")).addReg(high).addReg(low).addImm(32 - *by).getReg(0);
    } else {
      Register high = half(HIGH);
      // Each source follows its modifiers, and the result's two come last.
      top = add(alignOpcode()).addImm(0).addReg(high).addImm(0).addReg(low).addImm(0).addImm(32 - *by)
                .addImm(0).addImm(0).getReg(0);
    }
    Register bottom = add(opcode("V_LSHLREV_B32_e64")).addImm(*by).addReg(low).getReg(0);
    before(it, TargetOpcode::REG_SEQUENCE, result).addReg(bottom).addImm(LOW).addReg(top).addImm(HIGH);
    return true;
  }

  // The instruction that makes a pair's high word, if that only repeats the sign of its low word.
  const MachineInstr *signOf(const MachineInstr &pair) const {
    if (!pair.isRegSequence() || pair.getNumOperands() != 5 || pair.getOperand(2).getImm() != LOW)
      return nullptr;
    const MachineInstr *high = source(pair.getOperand(3));
    bool isSign = high && nameOf(*high) == "V_ASHRREV_I32_e64" && constant(high->getOperand(1)) == 31 &&
                  high->getOperand(2).isIdenticalTo(pair.getOperand(1));
    return isSign ? high : nullptr;
  }

  // A global access can add a vector of 32-bit offsets to a scalar base by itself. LLVM selects that
  // only if the offset was widened in the same block, and it has usually been moved out of the loop.
  bool useScalarBase(MachineInstr &it) const {
    unsigned addressAt = it.getNumExplicitDefs();
    const MachineInstr *address = source(it.getOperand(addressAt));
    const MachineInstr *low = address ? sourceOfPart(*address, LOW) : nullptr;
    const MachineInstr *high = address ? sourceOfPart(*address, HIGH) : nullptr;
    // Each gives a sum and a carry, and then come the terms.
    if (!low || !high || nameOf(*low) != "V_ADD_CO_U32_e64" || nameOf(*high) != "V_ADDC_U32_e64" ||
        !high->getOperand(4).isReg() || high->getOperand(4).getReg() != low->getOperand(1).getReg())
      return false;
    unsigned offsetAt = bank(low->getOperand(2)) == 'V' ? 2 : 3, zeroAt = constant(high->getOperand(2)) == 0 ? 2 : 3;
    const MachineOperand &offset = low->getOperand(offsetAt);
    const MachineOperand &bottom = low->getOperand(5 - offsetAt), &top = high->getOperand(5 - zeroAt);
    // A scalar in a loop goes on changing after a lane has left, so its sum is not to be made anew.
    auto isAtHand = [&](const MachineOperand &half) {
      return bank(half) == 'S' &&
             (half.getParent()->getParent() == it.getParent() ||
              registers.getVRegDef(half.getReg())->getParent()->isEntryBlock());
    };
    if (bank(offset) != 'V' || constant(high->getOperand(zeroAt)) != 0 || !isAtHand(bottom) || !isAtHand(top))
      return false;

    StringRef name = nameOf(it), stem = name;
    stem.consume_back("_t16");
    const MCInstrDesc &form = info.get(opcode((stem + "_SADDR" + name.substr(stem.size())).str()));
    // A load has its result and then the base; a store has the base after its address and its data.
    unsigned baseAt = it.mayLoad() ? 1 : 2;
    Register base = registers.createVirtualRegister(info.getRegClass(form, baseAt));
    before(it, TargetOpcode::REG_SEQUENCE, base)
        .addReg(bottom.getReg(), 0, bottom.getSubReg()).addImm(LOW)
        .addReg(top.getReg(), 0, top.getSubReg()).addImm(HIGH);
    MachineInstrBuilder access = BuildMI(*it.getParent(), it, it.getDebugLoc(), form).cloneMemRefs(it);
    for (unsigned at = 0; at < it.getNumExplicitOperands(); at++) {
      if (at == baseAt)
        access.addReg(base);
      access.add(at == addressAt ? offset : it.getOperand(at));
    }
    for (const MachineOperand *term : {&offset, &bottom, &top})
      registers.clearKillFlags(term->getReg());
    return true;
  }

  // Dynamic shared memory often starts at 0, which LLVM learns too late to simplify the sum.
  bool dropZero(MachineInstr &it) const {
    for (int zero : {1, 2})
      if (constant(it.getOperand(zero)) == 0 && it.getOperand(3 - zero).isReg())
        return passOn(it, it.getOperand(0).getReg(), it.getOperand(3 - zero));
    return false;
  }

  // GCN3 saturates an unsigned sum or difference by a flag, which LLVM drops when it shortens the
  // instruction to give it a constant. So the first operand is limited instead.
  bool dropClamp(MachineInstr &it, bool adds) const {
    // The result and the carry come first.
    MachineOperand &first = it.getOperand(2), &second = it.getOperand(3), &clamp = it.getOperand(4);
    if (!clamp.getImm())
      return false;
    for (MachineOperand *term : {&first, &second})
      if (term->isReg())
        term->setIsKill(false);
    Register result = it.getOperand(0).getReg();
    auto add = [&](StringRef name) { return before(it, opcode(name), registers.cloneVirtualRegister(result)); };
    MachineOperand limit = adds ? MachineOperand::CreateReg(add("V_NOT_B32_e32").add(second).getReg(0), false) : second;
    Register limited = add(adds ? "V_MIN_U32_e64" : "V_MAX_U32_e64").add(first).add(limit).getReg(0);
    before(it, it.getOpcode(), result).add(it.getOperand(1)).addReg(limited).add(second).addImm(0);
    return true;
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
    if (name == "DS_SWIZZLE_B32")
      return at(1);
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
    if (name == "V_LSHLREV_B64_e64" || name == "V_LSHLREV_B64_pseudo_e64")
      return splitShift(it);
    if (name.starts_with("GLOBAL_LOAD_") || name.starts_with("GLOBAL_STORE_"))
      return !name.contains("SADDR") && useScalarBase(it);
    if (name == "V_ADD_U32_e64")
      return dropZero(it);
    if (name == "V_ADD_CO_U32_e64" || name == "V_SUB_CO_U32_e64")
      return dropClamp(it, name == "V_ADD_CO_U32_e64");
    if (name == "V_MAX_F32_e64")
      return dropQuieting(it);
    return it.isInlineAsm() && dropDisguise(it);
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
