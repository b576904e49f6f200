#include "analysis/profile/profile_rows.hpp"

#include <algorithm>
#include <cmath>

namespace jobwatt::analysis {
namespace {

/// Turns joules of a run's profile into energies.
class ShareScale {
 public:
  ShareScale(const RunSummary& run, std::optional<double> sample_period_s)
      : gpu_(run.profile.gpu_share), divided_(run.share), sample_period_s_(sample_period_s) {
    if (gpu_.available()) {
      divided_.joules = std::max(divided_.joules - gpu_.joules, 0.0);
      divided_.below_joules =
          std::clamp(divided_.below_joules - gpu_.below_joules, 0.0, divided_.joules);
      divided_.above_joules = std::max(divided_.above_joules - gpu_.above_joules, 0.0);
      if (divided_.covers != covers_node) divided_.covers &= ~covers_gpu;
      divided_.measured &= divided_.joules > divided_.estimated_joules * (1 + 1e-9) + 1e-9;
    }
    if (sample_period_s) {
      for (const auto& [name, use] : run.profile.activities) total_ += use;
    } else {
      for (const auto& [name, program] : run.profile.programs) total_ += program.use;
    }
  }

  CpuShareOf of(const CpuUse& use) const {
    // The shares of runs that overlap may have been scaled down since they were divided.
    const double whole = std::max(total_.joules, divided_.joules);
    Energy share = divided_.scaled(whole > 0 ? use.joules / whole : 0);
    if (!sample_period_s_ || use.cpu_s <= 0) return {use.cpu_s, share};
    // The square root of a count has a steady deviation, which gives a 95% interval for few samples
    // too.
    const double root = std::sqrt(std::max(use.cpu_s / *sample_period_s_, 1.0));
    const double half_width = 0.98 * std::sqrt(std::max(1 - use.cpu_s / total_.cpu_s, 0.0));
    const double low = (share.joules - share.below_joules) * std::pow(1 - half_width / root, 2);
    share.above_joules = share.high_joules() * std::pow(1 + half_width / root, 2) - share.joules;
    share.below_joules = share.joules - low;
    return {use.cpu_s, share};
  }

  /// Adds what no row has, as on a node without a profile, and the GPUs.
  std::vector<ProfileRow> completed(std::vector<ProfileRow> rows) const {
    if (const double rest = divided_.joules - total_.joules; rest > 1e-9 * divided_.joules) {
      auto unseen = std::ranges::find(rows, recording::profile_name::unseen, &ProfileRow::name);
      if (unseen == rows.end()) unseen = rows.insert(unseen, {recording::profile_name::unseen});
      Energy more = of({0, rest}).share;
      if (unseen->own.share.available()) more.missing_s = 0;
      unseen->own.share.add_elsewhere(more);
      unseen->inclusive = unseen->own;
    }
    if (gpu_.available()) rows.push_back({recording::profile_name::gpu, "", {0, gpu_}, {0, gpu_}});
    return sorted(std::move(rows));
  }

  static std::vector<ProfileRow> sorted(std::vector<ProfileRow> rows) {
    std::ranges::stable_sort(rows, std::greater(), [](const ProfileRow& row) {
      return std::tuple(row.own.share.joules, row.own.cpu_s, row.inclusive.cpu_s);
    });
    return rows;
  }

  std::vector<ProfileRow> rows_of(const std::map<std::string, CpuUse>& uses) const {
    std::vector<ProfileRow> rows;
    rows.reserve(uses.size());
    for (const auto& [name, use] : uses) rows.push_back({name, "", of(use)});
    return rows;
  }

 private:
  Energy gpu_;
  Energy divided_;
  std::optional<double> sample_period_s_;
  CpuUse total_;
};

}  // namespace

std::vector<ProfileRow> program_rows(const RunSummary& run) {
  if (run.profile.programs.empty()) return {};
  const ShareScale scale(run, std::nullopt);
  std::vector<ProfileRow> rows;
  rows.reserve(run.profile.programs.size());
  for (const auto& [name, program] : run.profile.programs)
    rows.push_back({name, "", scale.of(program.use), {}, program.processes});
  return scale.completed(std::move(rows));
}

std::vector<ProfileRow> function_rows(const RunSummary& run) {
  if (!run.profile.sample_period_s) return {};
  const ShareScale scale(run, run.profile.sample_period_s);
  std::vector<ProfileRow> rows;
  rows.reserve(run.profile.functions.size());
  for (const auto& [function, use] : run.profile.functions)
    rows.push_back({function.name, function.library, scale.of(use.own), scale.of(use.inclusive)});
  return scale.completed(std::move(rows));
}

std::vector<ProfileRow> activity_rows(const RunSummary& run) {
  if (!run.profile.sample_period_s) return {};
  const ShareScale scale(run, run.profile.sample_period_s);
  return scale.completed(scale.rows_of(run.profile.activities));
}

std::vector<ProfileRow> mpi_call_rows(const RunSummary& run) {
  return ShareScale::sorted(
      ShareScale(run, run.profile.sample_period_s).rows_of(run.profile.mpi_calls));
}

CallTree completed_stacks(CallTree stacks, const RunSummary& run) {
  if (!run.profile.sample_period_s) return stacks;
  const double joules = stacks.inclusive().front().joules;
  const double rest = run.share.joules - joules;
  if (rest > 1e-6 * joules)
    stacks.add(stacks.child(0, stacks.function({recording::profile_name::unseen})), {0, rest});
  for (std::uint32_t node = 1; rest < 0 && node < stacks.nodes().size(); ++node)
    stacks.add(node, {0, stacks.nodes()[node].own.joules * rest / joules});
  return stacks;
}

std::optional<Efficiency> efficiency_of(const RunSummary& run) {
  std::vector<std::pair<double, int>> useful;
  double longest_s = 0;
  double sum_s = 0;
  for (const auto& [rank, time] : run.profile.ranks) {
    sum_s += useful.emplace_back(time.total_s - time.mpi_s, rank).first;
    longest_s = std::max(longest_s, time.total_s);
  }
  if (useful.size() < 2 || run.ids.size() > 1 || sum_s <= 0) return std::nullopt;
  std::ranges::stable_sort(useful, std::greater(), &std::pair<double, int>::first);
  const double mean_s = sum_s / static_cast<double>(useful.size());
  const double most_s = useful.front().first;
  Efficiency efficiency{mean_s / most_s, most_s / longest_s, mean_s / longest_s};
  for (const auto& [seconds, rank] : useful) {
    if (seconds > 1.02 * mean_s && efficiency.slowest_ranks.size() < 3)
      efficiency.slowest_ranks.push_back(rank);
  }
  return efficiency;
}

}  // namespace jobwatt::analysis
