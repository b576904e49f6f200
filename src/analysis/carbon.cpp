#include "analysis/carbon.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "analysis/timeline.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text_file.hpp"
#include "base/time_table.hpp"
#include "settings/countries.hpp"

namespace jobwatt::analysis {
namespace {

/// The account asks for it once for each of many jobs.
const CarbonFile& carbon_file_at(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, CarbonFile> files;
  const std::scoped_lock lock(mutex);
  if (!files.contains(path))
    files.emplace(path, CarbonFile::parse(read_text_file(path, largest_time_table_bytes), path));
  return files.at(path);
}

/// Coarser than a timeline, for a summary that has no recording to read again.
std::vector<DrawnEnergy> drawn_by_history(const NodeSummary& node) {
  std::vector<DrawnEnergy> drawn;
  const auto wall = [&](Instant time) { return node.anchor->wall + (time - node.anchor->time); };
  for (const ShareSlice& slice : node.share_history) {
    drawn.push_back({wall(slice.span.begin), wall(slice.span.end),
                     slice.part * slice.shared_joules + slice.gpu_joules});
  }
  return drawn;
}

}  // namespace

CarbonSource choose_carbon_intensity(Settings& factors,
                                     const std::function<std::vector<DrawnEnergy>()>& drawn) {
  CarbonSource chosen;
  const auto take = [&](double g_per_kwh, std::string_view setting) {
    factors.carbon_intensity = g_per_kwh;
    factors.origins.insert_or_assign("carbon-intensity", factors.origin(setting));
  };
  if (!factors.carbon_file.empty()) {
    try {
      const CarbonFile& file = carbon_file_at(factors.carbon_file);
      take(file.mean_factor(drawn()), "carbon-file");
      return {.source = file.name, .kind = file.kind};
    } catch (const Error& error) {
      chosen.problem = error.what();
    }
  }
  if (factors.country.empty() || factors.is_chosen("carbon-intensity")) return chosen;
  const Country country = find_country(factors.country).value();
  take(country.g_per_kwh, "country");
  return {std::string(country_credit), std::string(country.name), country.year, "life-cycle",
          chosen.problem};
}

std::vector<DrawnEnergy> drawn_energy(const RunSummary& run) {
  if (!run.started) return {};
  const Nanos step = std::clamp<Nanos>(from_seconds(run.duration_s / 1000), 100ms, 1min);
  const Timelines timelines(run, {.step = step, .series = false, .marks = false, .share = true});
  // Nodes have the same steps, so their energy is added by step and not kept for each.
  std::mutex mutex;
  std::map<std::int64_t, DrawnEnergy> by_step;
  std::vector<DrawnEnergy> drawn;
  for_each_in_parallel(run.nodes.size(), "", [&](std::size_t index) {
    const NodeSummary& node = run.nodes[index];
    const NodeTimeline timeline = node.recordings.empty() ? NodeTimeline() : timelines.of(index);
    const std::scoped_lock lock(mutex);
    if (node.recordings.empty() && node.anchor)
      std::ranges::copy(drawn_by_history(node), std::back_inserter(drawn));
    for (std::size_t at = 0; at < timeline.share.size(); ++at) {
      const Interval& interval = timeline.intervals[at];
      const DrawnEnergy piece{timelines.origin() + interval.begin,
                              timelines.origin() + interval.end};
      DrawnEnergy& sum =
          by_step.try_emplace(interval.begin / timelines.step(), piece).first->second;
      sum = {std::min(sum.begin, piece.begin), std::max(sum.end, piece.end),
             sum.joules + timeline.share[at].value};
    }
  });
  for (const auto& [number, sum] : by_step) drawn.push_back(sum);
  return drawn;
}

}  // namespace jobwatt::analysis
