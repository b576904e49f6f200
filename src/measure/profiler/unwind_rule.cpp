#include "measure/profiler/unwind_rule.hpp"

#include <dwarf.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>

namespace jobwatt::measure::profiler {
namespace {

std::optional<std::uint64_t> combine(unsigned operation, std::uint64_t left, std::uint64_t right) {
  switch (operation) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_and:
      return left & right;
    case DW_OP_shl:
      return left << (right % 64);
    case DW_OP_ge:
      return left >= right ? 1 : 0;
    default:
      return std::nullopt;
  }
}

/// What an operation pushes that takes nothing from the stack.
std::optional<std::uint64_t> operand_of(const Dwarf_Op& op, const Registers& registers,
                                        std::uint64_t frame_address) {
  if (op.atom == DW_OP_call_frame_cfa) return frame_address;
  if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) return op.atom - DW_OP_lit0;
  if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) return op.number;
  if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31)
    return registers[op.atom - DW_OP_breg0] + op.number;
  if ((op.atom == DW_OP_bregx || op.atom == DW_OP_regx) && op.number < registers.size())
    return registers[op.number] + (op.atom == DW_OP_bregx ? op.number2 : 0);
  return std::nullopt;
}

/// It knows the operations that compilers and linkers put into call frame information.
std::optional<std::uint64_t> evaluate(std::span<const Dwarf_Op> expression,
                                      const Registers& registers, std::uint64_t frame_address,
                                      const StackCopy& stack) {
  std::array<std::uint64_t, 8> values{};
  std::size_t depth = 0;
  for (const Dwarf_Op& op : expression) {
    std::optional<std::uint64_t> result = operand_of(op, registers, frame_address);
    if (!result && depth > 0) {
      const std::uint64_t top = values[--depth];
      if (op.atom == DW_OP_plus_uconst || op.atom == DW_OP_stack_value) {
        result = top + (op.atom == DW_OP_plus_uconst ? op.number : 0);
      } else if (op.atom == DW_OP_deref) {
        result = stack.word_at(top);
      } else if (depth > 0) {
        result = combine(op.atom, values[--depth], top);
      }
    }
    if (!result || depth == values.size()) return std::nullopt;
    values[depth++] = *result;
  }
  return depth > 0 ? std::optional(values[depth - 1]) : std::nullopt;
}

}  // namespace

std::optional<std::uint64_t> StackCopy::word_at(std::uint64_t place) const {
  std::uint64_t word = 0;
  if (bytes.size() < sizeof word || place - address > bytes.size() - sizeof word)
    return std::nullopt;
  std::memcpy(&word, &bytes[place - address], sizeof word);
  return word;
}

std::optional<UnwindRule> UnwindRule::at(Dwarf_CFI* cfi, std::uint64_t address) {
  Dwarf_Frame* found = nullptr;
  if (cfi == nullptr || dwarf_cfi_addrframe(cfi, address, &found) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> frame(found, std::free);
  UnwindRule rule;
  rule.return_register_ = dwarf_frame_info(found, nullptr, nullptr, &rule.is_signal_frame_);
  Dwarf_Op* ops = nullptr;
  std::size_t count = 0;
  if (rule.return_register_ < 0 || rule.return_register_ >= std::ssize(Registers()) ||
      dwarf_frame_cfa(found, &ops, &count) != 0)
    return std::nullopt;
  rule.frame_address_.assign(ops, ops + count);
  for (int number = 0; number < std::popcount(architecture.mask); ++number) {
    std::array<Dwarf_Op, 3> room{};
    if (dwarf_frame_register(found, number, room.data(), &ops, &count) != 0) continue;
    if (count > 0) rule.saved_.emplace_back(number, Expression(ops, ops + count));
    // With no operations, a null pointer means unchanged, and any other undefined.
    rule.is_outermost_ |= number == rule.return_register_ && count == 0 && ops != nullptr;
  }
  return rule;
}

UnwindStep UnwindRule::apply(Registers& registers, const StackCopy& stack) const {
  if (is_outermost_) return UnwindStep::outermost;
  const std::optional<std::uint64_t> frame_address = evaluate(frame_address_, registers, 0, stack);
  if (!frame_address) return UnwindStep::failed;
  Registers caller = registers;
  caller[architecture.stack_pointer] = *frame_address;
  for (const auto& [number, expression] : saved_) {
    std::optional<std::uint64_t> value = evaluate(expression, registers, *frame_address, stack);
    const bool is_place =
        expression.back().atom != DW_OP_stack_value && expression.back().atom != DW_OP_regx;
    if (value && is_place) value = stack.word_at(*value);
    // In an epilogue, a register that is restored already was saved below the copy.
    if (value) caller[number] = *value;
    if (!value && number == return_register_) return UnwindStep::failed;
  }
  caller[architecture.program_counter] = caller[return_register_] & architecture.address_mask;
  registers = caller;
  if (caller[architecture.program_counter] == 0) return UnwindStep::outermost;
  return is_signal_frame_ ? UnwindStep::interrupted : UnwindStep::caller;
}

UnwindStep unwind_generated_code(Registers& registers, const StackCopy& stack, bool is_python) {
  std::uint64_t& frame_pointer = registers[architecture.frame_pointer];
  std::uint64_t& stack_pointer = registers[architecture.stack_pointer];
  // Up to 3.13 on x86-64, Python's trampoline only makes room for one word.
  const bool keeps_frame_pointer = !is_python || frame_pointer == stack_pointer;
  const std::uint64_t frame = keeps_frame_pointer ? frame_pointer : stack_pointer;
  const std::optional<std::uint64_t> return_address = stack.word_at(frame + 8);
  if (!return_address || frame < stack_pointer) return UnwindStep::failed;
  if (keeps_frame_pointer) frame_pointer = stack.word_at(frame).value_or(0);
  stack_pointer = frame + 16;
  registers[architecture.program_counter] = *return_address & architecture.address_mask;
  return UnwindStep::caller;
}

}  // namespace jobwatt::measure::profiler
