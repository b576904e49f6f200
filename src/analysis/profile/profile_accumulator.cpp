#include "analysis/profile/profile_accumulator.hpp"

#include <algorithm>
#include <utility>

namespace jobwatt::analysis {
namespace {

namespace profile_name = recording::profile_name;

/// A time with no tick counts as unseen if the job kept more CPUs busy than this.
constexpr double least_busy_cpus = 0.1;
/// Samples and /proc both give CPU time in steps of about this.
constexpr double cpu_time_step_s = 0.01;
constexpr std::size_t most_ranks_of_node = 4096;

void set_at(std::vector<std::uint32_t>& numbers, std::uint32_t index, std::uint32_t number) {
  numbers.resize(std::max<std::size_t>(numbers.size(), index + 1));
  numbers[index] = number;
}

std::uint32_t number_at(const std::vector<std::uint32_t>& numbers, std::uint32_t index) {
  return index < numbers.size() ? numbers[index] : 0;
}

}  // namespace

std::uint32_t ProfileAccumulator::child(std::uint32_t parent, const recording::Function& function) {
  // Only a forged recording describes its numbers again and again, or has deeper stacks. The
  // program, "(truncated)" and "(kernel)" come on top of the frames.
  const bool is_past_limit = tree_.nodes().size() > 2 * recording::max_stacks ||
                             depths_[parent] >= recording::max_stack_frames + 3;
  if (is_past_limit) parent = 0;
  const std::uint32_t node = tree_.child(
      parent, is_past_limit ? tree_.function({profile_name::other}) : tree_.function(function));
  if (node == activities_.size()) {
    activities_.push_back(activity_at(tree_, node, activities_[parent]));
    depths_.push_back(depths_[parent] + 1);
  }
  return node;
}

/// The frame that described a stack may be lost.
std::uint32_t ProfileAccumulator::node_of(std::uint32_t stack) {
  const std::uint32_t node = number_at(stacks_, stack);
  return node != 0 ? node : child(0, {profile_name::unseen});
}

void ProfileAccumulator::take(const recording::Profile& profile) {
  unit_s_ = to_seconds(profile.unit);
  for (const auto& [number, function] : profile.functions) {
    if (number_at(functions_, number) == 0) set_at(functions_, number, tree_.function(function));
  }
  for (const auto& [number, stack] : profile.stacks) {
    const std::uint32_t function = number_at(functions_, stack.function);
    const std::uint32_t parent = stack.parent == 0 ? 0 : node_of(stack.parent);
    if (function != 0)
      set_at(stacks_, number, child(parent, recording::Function(tree_.functions()[function])));
  }
  const auto seconds_of = [&](const recording::StackAmount& each) {
    return static_cast<double>(each.amount) * unit_s_;
  };
  for (const recording::ProfileTick& tick : profile.ticks) {
    Tick held{{tick.begin, tick.end}, {}, tick.processes};
    for (const recording::StackAmount& each : tick.cpu)
      held.entries.push_back({node_of(each.stack), seconds_of(each)});
    for (recording::StackAmount& each : held.processes) each.stack = node_of(each.stack);
    waiting_.push_back(std::move(held));
  }
  for (const recording::RankProfile& news : profile.ranks) {
    if (ranks_.size() >= most_ranks_of_node && !ranks_.contains(news.rank)) continue;
    RankUse& rank = ranks_[news.rank];
    for (const recording::StackAmount& each : news.other_threads)
      rank.all[node_of(each.stack)] += seconds_of(each);
    for (const recording::StackAmount& each : news.main_thread) {
      const std::uint32_t node = node_of(each.stack);
      rank.all[node] += seconds_of(each);
      rank.time.total_s += seconds_of(each);
      if (activities_[node].activity == CpuActivity::mpi) rank.time.mpi_s += seconds_of(each);
    }
  }
}

void ProfileAccumulator::settle(Instant until, const ShareOverTime& share,
                                const Listener& listener) {
  for (; !waiting_.empty() && waiting_.front().span.end <= until; waiting_.pop_front()) {
    Tick& tick = waiting_.front();
    enter_gap({settled_, tick.span.begin}, share);
    settled_ = std::max(settled_, tick.span.end);
    enter(std::move(tick), share, listener);
  }
  const Instant end = waiting_.empty() ? until : std::min(until, waiting_.front().span.begin);
  enter_gap({settled_, end}, share);
  settled_ = std::max(settled_, end);
}

/// In a time with no tick, the job either waited or went unseen.
void ProfileAccumulator::enter_gap(Span span, const ShareOverTime& share) {
  if (span.end <= span.begin) return;
  const ShareOverTime::Amount amount = share.in(span);
  if (amount.seconds <= 0) return;
  // The job's CPU time is read only once a second, so a shorter gap has some of its neighbours'.
  const double certain_s = amount.job_cpu_s * std::max(1 - 2 / amount.seconds, 0.0);
  if (certain_s > least_busy_cpus * amount.seconds) {
    tree_.add(child(0, {profile_name::unseen}), {amount.job_cpu_s, amount.joules});
  } else {
    idle_joules_ += amount.joules;
  }
}

void ProfileAccumulator::enter(Tick tick, const ShareOverTime& share, const Listener& listener) {
  const ShareOverTime::Amount amount = share.in(tick.span);
  if (amount.seconds <= 0) return;  // as in a warm-up
  for (const recording::StackAmount& each : tick.processes) processes_[each.stack] += each.amount;
  double cpu_s = 0;
  for (const Entry& entry : tick.entries) {
    cpu_s += entry.cpu_s;
    if (listener) listener(tick.span, activities_[entry.node].activity, entry.cpu_s);
  }
  // What ran gets at most what the node drew while it ran. On a shared node the job's share is even
  // over each second, so a tick with more than the mean CPU time takes from those with less.
  const double running = cpu_s > 0 ? std::min((cpu_s + cpu_time_step_s) / amount.seconds, 1.0) : 0;
  const double above_mean = amount.job_cpu_s > 0 ? std::max(cpu_s / amount.job_cpu_s, 1.0) : 1;
  tick.joules = std::min(running * amount.drawn_joules, above_mean * amount.joules);
  idle_joules_ += amount.joules - tick.joules;
  tick.watts = amount.joules / amount.seconds;
  divide_current(tick);
  previous_ = std::exchange(current_, std::move(tick));
}

/// A tick in which the power changes has the end of one phase and the start of the next. So a
/// function's time weighs as much as the power was in the neighbouring ticks in which it ran too.
void ProfileAccumulator::divide_current(const Tick& next) {
  struct Mean {
    double joules = 0;
    double seconds = 0;
  };
  std::map<std::uint32_t, Mean> nearby;
  for (const Tick* neighbour : {static_cast<const Tick*>(&previous_), &next}) {
    if (neighbour->span.end != current_.span.begin && neighbour->span.begin != current_.span.end)
      continue;
    for (const auto& [node, cpu_s] : neighbour->entries) {
      Mean& mean = nearby[tree_.nodes()[node].function];
      mean = {mean.joules + cpu_s * neighbour->watts, mean.seconds + cpu_s};
    }
  }
  std::vector<double> weights;
  weights.reserve(current_.entries.size());
  double sum = 0;
  for (const auto& [node, cpu_s] : current_.entries) {
    const Mean mean = nearby[tree_.nodes()[node].function];
    sum += weights.emplace_back(cpu_s *
                                (mean.joules > 0 ? mean.joules / mean.seconds : current_.watts));
  }
  for (std::size_t i = 0; i < weights.size(); ++i)
    tree_.add(current_.entries[i].node,
              {current_.entries[i].cpu_s, sum > 0 ? current_.joules * weights[i] / sum : 0});
}

void ProfileAccumulator::finish(double joules) {
  if (idle_joules_ > 0) tree_.add(child(0, {profile_name::idle}), {0, idle_joules_});
  divide_current({});
  current_ = {};
  const double weights = tree_.inclusive().front().joules;
  scale_ = weights > 0 ? joules / weights : 0;
}

void ProfileAccumulator::add_programs(ProfileSummary& summary) const {
  for (std::uint32_t node = 1; node < tree_.nodes().size(); ++node) {
    const CpuUse& own = tree_.nodes()[node].own;
    const auto started = processes_.find(node);
    if (started == processes_.end() && own.cpu_s == 0 && own.joules == 0) continue;
    ProgramUse& program = summary.programs[tree_.function_of(node).name];
    program.use += {own.cpu_s, own.joules * scale_};
    program.processes += started == processes_.end() ? 0 : started->second;
  }
}

void ProfileAccumulator::add_functions(ProfileSummary& summary) const {
  summary.sample_period_s = unit_s_;
  std::vector<FunctionUse> functions(tree_.functions().size());
  std::vector<std::uint32_t> last_counted_for(functions.size());
  const std::vector<CallTree::Node>& nodes = tree_.nodes();
  for (std::uint32_t node = 1; node < nodes.size(); ++node) {
    const CpuUse use{nodes[node].own.cpu_s, nodes[node].own.joules * scale_};
    if (use.cpu_s == 0 && use.joules == 0) continue;
    functions[nodes[node].function].own += use;
    // A recursive function counts once, and the program around a stack is no function.
    for (std::uint32_t outer = node; outer == node || nodes[outer].parent != 0;
         outer = nodes[outer].parent) {
      if (std::exchange(last_counted_for[nodes[outer].function], node) != node)
        functions[nodes[outer].function].inclusive += use;
    }
    const auto [activity, call] = activities_[node];
    summary.activities[use.cpu_s > 0 || tree_.function_of(node).name != profile_name::idle
                           ? std::string(to_string(activity))
                           : profile_name::idle] += use;
    if (activity == CpuActivity::mpi)
      summary.mpi_calls[call != 0 ? mpi_call_name(tree_.function_of(call).name)
                                  : profile_name::other] += use;
  }
  for (std::size_t i = 1; i < functions.size(); ++i) {
    const CpuUse& inclusive = functions[i].inclusive;
    if (inclusive.cpu_s > 0 || inclusive.joules > 0)
      summary.functions[tree_.functions()[i]] = functions[i];
  }
  for (const auto& [rank, use] : ranks_) summary.ranks[rank] = use.time;
}

CallTrees ProfileAccumulator::call_trees(double gpu_joules) const {
  const auto add_stack = [&](CallTree& tree, std::uint32_t node, const CpuUse& use) {
    std::vector<std::uint32_t> path = tree_.path_of(node);
    std::uint32_t place = 0;
    for (; !path.empty(); path.pop_back())
      place = tree.child(place, tree.function(tree_.function_of(path.back())));
    tree.add(place, use);
  };
  CallTrees trees{tree_};
  for (std::uint32_t node = 1; node < tree_.nodes().size(); ++node)
    trees.all.add(node, {0, (scale_ - 1) * tree_.nodes()[node].own.joules});
  if (gpu_joules > 0)
    trees.all.add(trees.all.child(0, trees.all.function({profile_name::gpu})), {0, gpu_joules});
  // A stack's energy goes to the ranks by their CPU time in it.
  std::map<std::uint32_t, double> of_all_ranks;
  for (const auto& [rank, use] : ranks_) {
    for (const auto& [node, cpu_s] : use.all) of_all_ranks[node] += cpu_s;
  }
  for (const auto& [rank, use] : ranks_) {
    for (const auto& [node, cpu_s] : use.all) {
      const CpuUse& own = trees.all.nodes()[node].own;
      const double part = cpu_s / std::max({own.cpu_s, of_all_ranks[node], 1e-9});
      if (own.cpu_s > 0)
        add_stack(trees.by_rank[rank], node, {part * own.cpu_s, part * own.joules});
    }
  }
  return trees;
}

}  // namespace jobwatt::analysis
