#include "formats/common/stated_total.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/node_analysis.hpp"
#include "base/units.hpp"

namespace jobwatt::formats {
namespace {

/// As a report will find it.
double imported_joules(const ImportedRun& run) {
  double joules = 0;
  for (const RecordingBuilder& recording : run) {
    analysis::NodeAnalysis analysis;
    recording::RecordingReader reader(analysis);
    reader.feed(recording.bytes());
    reader.finish();
    joules += std::move(analysis).finish().energy.joules;
  }
  return joules;
}

}  // namespace

bool totals_differ(double joules, double stated_joules) {
  return std::abs(joules - stated_joules) > 0.01 * std::abs(stated_joules);
}

void check_stated_totals(ImportedRun& run, const std::vector<double>& stated_joules,
                         std::string_view source) {
  if (stated_joules.empty()) return;
  const double joules = imported_joules(run);
  const auto stated =
      std::ranges::find_if(stated_joules, [&](double each) { return totals_differ(joules, each); });
  if (stated == stated_joules.end()) return;
  run.front().add_event(
      recording::Notice{"total-differs"_warning,
                        fmt::format("{} states a total of {}, but the imported run has {}", source,
                                    format_si(*stated, "J"), format_si(joules, "J"))});
}

}  // namespace jobwatt::formats
