#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <string_view>
#include <vector>

#include "measure/profiler/registers.hpp"

namespace jobwatt::measure::profiler {

/// The top of a thread's stack, as a sample has copied it.
struct StackCopy {
  std::uint64_t address = 0;
  std::string_view bytes;

  std::optional<std::uint64_t> word_at(std::uint64_t place) const;
};

enum class UnwindStep {
  caller,
  interrupted,  ///< It was a signal's frame, so the address is not one after a call.
  outermost,
  failed,
};

/// How to get from one instruction to its function's caller. Finding it in the call frame
/// information is most of the cost of unwinding, so it is kept for each address.
class UnwindRule {
 public:
  /// Nothing if libdw has none for that address.
  static std::optional<UnwindRule> at(Dwarf_CFI* cfi, std::uint64_t address);

  /// Makes the registers those of the caller.
  UnwindStep apply(Registers& registers, const StackCopy& stack) const;

 private:
  using Expression = std::vector<Dwarf_Op>;

  Expression frame_address_;
  std::vector<std::pair<int, Expression>> saved_;  ///< The registers that have changed.
  int return_register_ = 0;
  bool is_outermost_ = false;
  bool is_signal_frame_ = false;
};

/// For code that was made at run time, and has no call frame information.
UnwindStep unwind_generated_code(Registers& registers, const StackCopy& stack, bool is_python);

}  // namespace jobwatt::measure::profiler
