#include "analysis/attribution/mark_summary.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "base/units.hpp"

namespace jobwatt::analysis {
namespace {

template <class Key>
std::optional<Key> key_of_largest(const std::map<Key, double>& amounts) {
  if (amounts.empty()) return std::nullopt;
  return std::ranges::max_element(amounts, {}, &std::pair<const Key, double>::second)->first;
}

}  // namespace

std::optional<double> RegionFigures::mean_watts() const {
  if (!energy.available() || duration_s <= 0) return std::nullopt;
  return energy.joules / duration_s;
}

void RegionFigures::add_elsewhere(const RegionFigures& more) {
  duration_s += more.duration_s;
  energy.add_elsewhere(more.energy);
  share.add_elsewhere(more.share);
  split.add_elsewhere(more.split);
}

Attribution RegionSummary::attribution() const {
  return key_of_largest(joules_by).value_or(Attribution::time_share);
}

std::optional<NoFit> RegionSummary::obstacle() const {
  if (attribution() != Attribution::time_share) return std::nullopt;
  return key_of_largest(unfitted_joules);
}

std::optional<double> CounterSummary::total() const {
  if (sets > 0 && whole == 0 && real == 0) return std::nullopt;
  return static_cast<double>(whole) + real;
}

std::optional<std::int64_t> CounterSummary::exact_total() const {
  return total() && real == 0 && type <= recording::CounterType::int64 ? std::optional(whole)
                                                                       : std::nullopt;
}

void CounterSummary::add(const CounterSummary& more) {
  type = more.type;
  real += more.real;
  if (std::int64_t both = 0; __builtin_add_overflow(whole, more.whole, &both)) {
    real += static_cast<double>(more.whole);
  } else {
    whole = both;
  }
  if (more.sets == 0) return;
  maximum = sets == 0 ? more.maximum : std::max(maximum, more.maximum);
  if (sets == 0 || more.last_at >= last_at) {
    last = more.last;
    last_at = more.last_at;
  }
  sets += more.sets;
  sum += more.sum;
}

Energy MarkSummary::rest_of(const Energy& whole, Energy RegionFigures::* figure) const {
  Energy rest = whole;
  for (const auto& [name, region] : regions) {
    rest.joules -= (region.own.*figure).joules;
    rest.estimated_joules -= (region.own.*figure).estimated_joules;
  }
  rest.joules = std::max(rest.joules, 0.0);
  rest.estimated_joules = std::clamp(rest.estimated_joules, 0.0, rest.joules);
  if (whole.joules <= 0) return rest;
  const double part = whole.estimated_joules > 0 ? rest.estimated_joules / whole.estimated_joules
                                                 : rest.joules / whole.joules;
  rest.below_joules = std::min(whole.below_joules * part + unmarked_margin_joules, rest.joules);
  rest.above_joules = whole.above_joules * part + unmarked_margin_joules;
  return rest;
}

void MarkSummary::keep_within(const Energy& total, const Energy& share) {
  constexpr double large_correction = 0.05;
  for (const auto& [figure, whole] :
       {std::pair(&RegionFigures::energy, &total), std::pair(&RegionFigures::share, &share)}) {
    const double most = whole->joules;
    double sum = 0;
    for (const auto& [name, region] : regions) sum += (region.own.*figure).joules;
    if (sum <= most) continue;
    if (sum - most > std::max(large_correction * sum, whole->above_joules)) {
      add({"regions-scaled"_warning,
           fmt::format("the regions' {} added up to {}, which is more than the whole, {}; each was "
                       "scaled down in proportion, so their figures are uncertain",
                       whole == &total ? "energies" : "shares", format_si(sum, "J"),
                       format_si(most, "J"))});
    }
    for (auto& [name, region] : regions) {
      for (Energy* energy : {&(region.own.*figure), &(region.inclusive.*figure)}) {
        // The upper bound is all that a share has which is too small to resolve.
        const double above_joules = energy->above_joules;
        *energy = energy->scaled(most / sum);
        energy->above_joules = above_joules;
      }
    }
  }
}

void MarkSummary::add(const recording::MarkProblem& problem) {
  constexpr std::size_t max_codes = 64;
  if (problems.size() == max_codes && !problems.contains(problem.code)) return;
  const auto [known, is_new] = problems.try_emplace(problem.code, problem);
  if (!is_new) known->second.count += problem.count;
}

void MarkSummary::add_unselected(const std::string& counter) {
  constexpr std::size_t few = 32;
  if (unselected_counters.size() < few) unselected_counters.insert(counter);
}

void MarkSummary::add_elsewhere(const MarkSummary& more) {
  for (const auto& [name, added] : more.regions) {
    RegionSummary& region = regions[name];
    region.calls += added.calls;
    region.inclusive.add_elsewhere(added.inclusive);
    region.own.add_elsewhere(added.own);
    region.idle.add_elsewhere(added.idle);
    for (const auto& [method, joules] : added.joules_by) region.joules_by[method] += joules;
    for (const auto& [why, joules] : added.unfitted_joules) region.unfitted_joules[why] += joules;
  }
  for (const auto& [name, counter] : more.counters) counters[name].add(counter);
  for (const std::string& name : more.unselected_counters) add_unselected(name);
  for (const auto& [code, problem] : more.problems) add(problem);
  unmarked_margin_joules += more.unmarked_margin_joules;
  edges += more.edges;
  thinned_edges += more.thinned_edges;
}

std::vector<const std::pair<const std::string, RegionSummary>*> by_own_energy(
    const MarkSummary& marks) {
  std::vector<const std::pair<const std::string, RegionSummary>*> order;
  order.reserve(marks.regions.size());
  for (const auto& entry : marks.regions) order.push_back(&entry);
  std::ranges::sort(order, {}, [](const auto* entry) {
    const RegionFigures& own = entry->second.own;
    return std::tuple(-own.share.joules, -own.energy.joules, -own.duration_s,
                      std::string_view(entry->first));
  });
  return order;
}

}  // namespace jobwatt::analysis
