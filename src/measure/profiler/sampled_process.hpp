#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/process.hpp"
#include "measure/profiler/profile_writer.hpp"
#include "measure/profiler/unwinder.hpp"

namespace jobwatt::measure::profiler {

/// 99 Hz, which keeps out of step with a program's own timers.
inline constexpr Nanos sample_period = Nanos(1s) / 99;

/// One of the job's processes. Time in the kernel gives a user no samples, and neither does a
/// thread that ends within a period, so this adds as many as the kernel's own account of it calls
/// for.
class SampledProcess {
 public:
  struct Context {
    StackNumbers& numbers;
    ProfileWriter& writer;
    /// By program: the parts of a sample that short processes have left over.
    std::map<std::uint32_t, double> unseen_samples;
  };

  /// For a process that was running before it was followed. What it has used is left out.
  void count_from(const ProcessStat& stat);
  void add_sample(const Unwinder::CallStack& stack, Instant time, bool is_main_thread,
                  Context& context);
  void complete(const ProcessStat& stat, Instant now, Context& context);
  void add_ended_thread(Nanos cpu) { ended_threads_cpu_ += cpu; }
  /// Once all its threads have ended.
  void complete_at_end(Context& context);

  std::uint32_t program = 0;
  std::optional<int> rank;
  Instant started;
  std::optional<Instant> ended;

 private:
  void add_kernel_samples(double count, double for_faults, Instant now, Context& context);
  void add_unseen_samples(double count, Instant now, Context& context);

  double counted_ = 0;  ///< In samples, as is the next.
  double counted_in_kernel_ = 0;
  std::int64_t faults_ = 0;
  Nanos ended_threads_cpu_{};
  /// The stacks that were last seen in system calls, with their weights and what each is owed.
  std::map<std::pair<std::uint32_t, bool>, std::pair<double, double>> system_calls_;
  double owed_to_faults_ = 0;
};

}  // namespace jobwatt::measure::profiler
