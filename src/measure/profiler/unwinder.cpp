#include "measure/profiler/unwinder.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

#include <fmt/format.h>

namespace jobwatt::measure::profiler {
namespace {

constexpr std::size_t most_spare_files = 100;

bool wraps_system_call(std::string_view symbol) {
  constexpr auto wrappers = std::to_array<std::string_view>({"read",
                                                             "readv",
                                                             "pread",
                                                             "pread64",
                                                             "write",
                                                             "writev",
                                                             "pwrite",
                                                             "pwrite64",
                                                             "recv",
                                                             "recvfrom",
                                                             "recvmsg",
                                                             "send",
                                                             "sendto",
                                                             "sendmsg",
                                                             "poll",
                                                             "ppoll",
                                                             "select",
                                                             "pselect",
                                                             "epoll_wait",
                                                             "epoll_pwait",
                                                             "sched_yield",
                                                             "syscall",
                                                             "ioctl",
                                                             "mmap",
                                                             "munmap",
                                                             "madvise",
                                                             "open",
                                                             "open64",
                                                             "openat",
                                                             "close",
                                                             "fstatat",
                                                             "fstatat64",
                                                             "lseek",
                                                             "getrandom",
                                                             "fsync",
                                                             "sendfile",
                                                             "process_vm_readv",
                                                             "process_vm_writev",
                                                             "clock_nanosleep"});
  return std::ranges::count(wrappers, symbol) > 0;
}

}  // namespace

perf_event_attr Unwinder::attributes(Nanos period) {
  perf_event_attr attributes{};
  attributes.sample_period = period.count();
  attributes.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes.sample_regs_user = architecture.mask;
  attributes.sample_stack_user = copied_stack_bytes;
  attributes.mmap = attributes.mmap2 = 1;
  return attributes;
}

void Unwinder::forget_unmapped_files() {
  if (files_.size() < most_spare_files) return;
  if (std::erase_if(files_, [](const auto& entry) { return entry.second.use_count() == 1; }) > 0)
    unnamed_.clear();
}

bool Unwinder::walk(pid_t pid, Registers registers, const StackCopy& stack, AddressSpace& space) {
  UnwindStep step = UnwindStep::interrupted;
  while (frames_.size() < recording::max_stack_frames &&
         (step == UnwindStep::caller || step == UnwindStep::interrupted)) {
    // A call may be its function's last instruction.
    const std::uint64_t address =
        registers[architecture.program_counter] - (step == UnwindStep::caller ? 1 : 0);
    if (const auto [file, offset] = space.file_at(pid, address, files_); file != nullptr) {
      ElfFile::Instruction& instruction = file->instruction_at(offset);
      if (instruction.symbol != nullptr && instruction.function == 0)
        instruction.function = numbers_.function({function_name(instruction.symbol), file->name()});
      frames_.push_back({file, instruction.symbol, instruction.function});
      step = instruction.rule ? instruction.rule->apply(registers, stack)
                              : unwind_generated_code(registers, stack, false);
    } else if (const recording::Function* generated = space.generated_at(pid, address)) {
      frames_.push_back({.function = numbers_.function(*generated), .generated = generated});
      step = unwind_generated_code(registers, stack, is_python(*generated));
    } else {
      if (frames_.empty()) frames_.emplace_back();
      return false;
    }
  }
  return step == UnwindStep::outermost;
}

/// A Python function's own time is spent in the interpreter, whose frames would only hide it.
void Unwinder::drop_python_interpreter() {
  const auto callee =
      std::ranges::adjacent_find(frames_, [](const Frame& inner, const Frame& outer) {
        return inner.file != nullptr && outer.generated != nullptr && is_python(*outer.generated);
      });
  if (callee == frames_.end()) return;
  std::erase_if(frames_, [interpreter = callee->file](const Frame& frame) {
    return frame.file == interpreter;
  });
}

std::uint32_t Unwinder::unnamed_function(const Frame& frame, const Frame* named_caller) {
  std::uint32_t& number = unnamed_[{frame.file, named_caller ? named_caller->function : 0}];
  if (number != 0) return number;
  const std::string library = frame.file ? frame.file->name() : "[jit]";
  if (named_caller == nullptr) return number = numbers_.function({library, library});
  const std::string caller =
      named_caller->generated ? named_caller->generated->name : function_name(named_caller->symbol);
  return number = numbers_.function({fmt::format("{} (called from {})", library, caller), library});
}

Unwinder::CallStack Unwinder::unwind(const PerfRecord& sample, AddressSpace& space,
                                     std::uint32_t program) {
  // After the ids and the time come the ABI, the registers, and the stack between its two sizes.
  constexpr std::size_t registers_offset = 24;
  constexpr std::size_t count = std::popcount(architecture.mask);
  constexpr std::size_t stack_offset = registers_offset + 8 * count + 8;
  frames_.clear();
  bool is_whole = false;
  if (sample.at<std::uint64_t>(16) == PERF_SAMPLE_REGS_ABI_64 &&
      sample.body.size() > stack_offset) {
    Registers registers{};
    for (std::size_t i = 0; i < count; ++i)
      registers[architecture.sampled[i]] = sample.at<std::uint64_t>(registers_offset + 8 * i);
    const auto room =
        std::min<std::uint64_t>(sample.at<std::uint64_t>(stack_offset - 8), copied_stack_bytes);
    const auto used = std::min(sample.at<std::uint64_t>(stack_offset + room), room);
    is_whole = walk(sample.pid(), registers,
                    {registers[architecture.stack_pointer], sample.body.substr(stack_offset, used)},
                    space);
  }
  drop_python_interpreter();

  CallStack result{program};
  if (!is_whole)
    result.number =
        numbers_.stack(program, numbers_.function({recording::profile_name::truncated}));
  const Frame* named_caller = nullptr;
  const Frame* outer = nullptr;
  for (const Frame& frame : std::views::reverse(frames_)) {
    const bool continues_unnamed = frame.function == 0 && outer != nullptr &&
                                   outer->function == 0 && outer->file == frame.file;
    outer = &frame;
    if (continues_unnamed) continue;
    result.number =
        numbers_.stack(result.number, frame.function != 0 ? frame.function
                                                          : unnamed_function(frame, named_caller));
    if (frame.function != 0) named_caller = &frame;
  }
  // Newer C libraries make the call itself in a function with no name.
  result.is_in_system_call = named_caller != nullptr && named_caller->symbol != nullptr &&
                             named_caller->file == outer->file &&
                             wraps_system_call(named_caller->symbol);
  return result;
}

}  // namespace jobwatt::measure::profiler
