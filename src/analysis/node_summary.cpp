#include "analysis/node_summary.hpp"

#include <algorithm>

namespace jobwatt::analysis {

std::string_view to_string(State state) {
  if (state == State::finished) return "finished";
  return state == State::running ? "running" : "interrupted";
}

void SeriesSummary::add(const SeriesSummary& more) {
  value += more.value;
  known_s += more.known_s;
  peak = std::max(peak, more.peak);
}

void RoundSummary::add_usage(const std::optional<recording::Usage>& more) {
  if (more) (usage ? *usage : usage.emplace()).add(*more);
}

std::optional<WallTime> NodeSummary::started() const {
  if (!anchor) return std::nullopt;
  return anchor->wall + (measured.empty() ? 0s : measured.front().begin - anchor->time);
}

std::optional<WallTime> NodeSummary::ended() const {
  if (!anchor) return std::nullopt;
  return anchor->wall + (measured.empty() ? 0s : measured.back().end - anchor->time);
}

const SeriesSummary* NodeSummary::find_series(std::string_view name) const {
  const auto found = std::ranges::find(series, name, &SeriesSummary::name);
  return found == series.end() ? nullptr : &*found;
}

}  // namespace jobwatt::analysis
