#include "measure/profiler/sampled_process.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "measure/sources/common/describe.hpp"

namespace jobwatt::measure::profiler {
namespace {

/// About what a page fault takes.
constexpr Nanos fault_time = 1us;

double in_samples(Nanos cpu) { return to_seconds(cpu) / to_seconds(sample_period); }

/// Leaves the fraction.
std::uint64_t take_whole(double& samples) {
  const double whole = std::floor(std::max(samples, 0.0));
  samples -= whole;
  return static_cast<std::uint64_t>(whole);
}

}  // namespace

void SampledProcess::count_from(const ProcessStat& stat) {
  counted_ = in_samples(stat.own_ticks * clock_tick());
  counted_in_kernel_ = in_samples(stat.system_ticks * clock_tick());
  faults_ = stat.own_faults;
}

void SampledProcess::add_sample(const Unwinder::CallStack& stack, Instant time, bool is_main_thread,
                                Context& context) {
  ++counted_;
  context.writer.add(time, stack.number, {rank, is_main_thread});
  if (!stack.is_in_system_call) return;
  // The weights follow the last few dozen such samples.
  for (auto& [call, state] : system_calls_) state.first *= 0.97;
  std::erase_if(system_calls_, [](const auto& entry) { return entry.second.first < 0.01; });
  system_calls_[{stack.number, is_main_thread}].first += 1;
}

void SampledProcess::add_kernel_samples(double count, double for_faults, Instant now,
                                        Context& context) {
  counted_ += count;
  counted_in_kernel_ += count;
  const std::uint32_t kernel = context.numbers.function({recording::profile_name::kernel});
  const auto pay = [&](double& owed, std::uint32_t stack, bool is_main_thread) {
    if (owed >= 1)
      context.writer.spread(started, now, take_whole(owed), context.numbers.stack(stack, kernel),
                            {rank, is_main_thread});
  };
  const double for_calls = system_calls_.empty() ? 0 : std::max(count - for_faults, 0.0);
  pay(owed_to_faults_ += count - for_calls, program, true);
  double weights = 0;
  for (const auto& [call, state] : system_calls_) weights += state.first;
  for (auto& [call, state] : system_calls_)
    pay(state.second += for_calls * state.first / weights, call.first, call.second);
}

void SampledProcess::add_unseen_samples(double count, Instant now, Context& context) {
  counted_ += count;
  double& owed = context.unseen_samples[program] += count;
  if (owed < 1) return;
  const std::uint32_t unseen =
      context.numbers.stack(program, context.numbers.function({recording::profile_name::unseen}));
  context.writer.spread(started, now, take_whole(owed), unseen, {rank, false});
}

void SampledProcess::complete(const ProcessStat& stat, Instant now, Context& context) {
  const double missing = in_samples(stat.own_ticks * clock_tick()) - counted_;
  const double in_kernel = in_samples(stat.system_ticks * clock_tick()) - counted_in_kernel_;
  const double for_faults =
      in_samples((stat.own_faults - std::exchange(faults_, stat.own_faults)) * fault_time);
  // The kernel's split into user and system time is itself sampled, so it is only a bound.
  const double for_kernel = std::min(missing, in_kernel + 0.1 * counted_in_kernel_);
  if (for_kernel > 0) add_kernel_samples(for_kernel, for_faults, now, context);
  // Each living thread is up to a period from its next sample.
  const double unexplained =
      missing - std::max(for_kernel, 0.0) - static_cast<double>(stat.threads) - 2;
  if (unexplained > 0.02 * counted_) add_unseen_samples(unexplained, now, context);
}

void SampledProcess::complete_at_end(Context& context) {
  const double missing = in_samples(ended_threads_cpu_) - counted_;
  if (missing <= 0) return;
  if (missing > 2 && (counted_in_kernel_ > 1 || !system_calls_.empty())) {
    add_kernel_samples(missing, 0, *ended, context);
  } else {
    add_unseen_samples(missing, *ended, context);
  }
}

}  // namespace jobwatt::measure::profiler
