#pragma once

#include <vector>

#include "measure/profiler/address_space.hpp"
#include "measure/sources/job/stack_numbers.hpp"
#include "measure/sources/job/task_events.hpp"

namespace jobwatt::measure::profiler {

inline constexpr std::uint32_t copied_stack_bytes = 16 << 10;

/// Turns a sample's registers and stack bytes into the number of a call stack.
class Unwinder {
 public:
  explicit Unwinder(StackNumbers& numbers) : numbers_(numbers) {}

  /// Asks for the samples that it needs.
  static perf_event_attr attributes(Nanos period);

  struct CallStack {
    std::uint32_t number = 0;
    bool is_in_system_call = false;  ///< It ends in one of the C library's wrappers.
  };
  /// The stack lies under that of the `program`.
  CallStack unwind(const PerfRecord& sample, AddressSpace& space, std::uint32_t program);

  /// A build can run thousands of programs once each.
  void forget_unmapped_files();

 private:
  struct Frame {
    const ElfFile* file = nullptr;
    const char* symbol = nullptr;
    std::uint32_t function = 0;  ///< 0 if it has no name.
    const recording::Function* generated = nullptr;
  };

  /// Fills `frames_`, the innermost first. False if the outermost could not be reached.
  bool walk(pid_t pid, Registers registers, const StackCopy& stack, AddressSpace& space);
  void drop_python_interpreter();
  std::uint32_t unnamed_function(const Frame& frame, const Frame* named_caller);

  StackNumbers& numbers_;
  MappedFiles files_;
  std::vector<Frame> frames_;
  /// By the file, and the number of the nearest named caller.
  std::map<std::pair<const ElfFile*, std::uint32_t>, std::uint32_t> unnamed_;
};

}  // namespace jobwatt::measure::profiler
