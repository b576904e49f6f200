#include "formats/common/node_curves.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace jobwatt::formats {
namespace {

auto amounts_in(const analysis::Curve& curve) {
  return [&curve](std::size_t i) { return curve[i]; };
}

/// Where it has no step, a rate is zero and a level is unknown.
NodeCurve curve_of_steps(NodeCurve curve, const analysis::StepCurve& steps,
                         const analysis::NodeTimeline& timeline) {
  curve.steps = &steps;
  curve.amount = [&steps, &timeline, is_level = curve.is_level](std::size_t i) {
    const double seconds = timeline.intervals[i].seconds();
    const std::optional<double> value = steps.at(i);
    return analysis::Integral{value.value_or(0) * seconds, is_level && !value ? seconds : 0};
  };
  return curve;
}

void add_counter_curves(const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline,
                        std::vector<NodeCurve>& curves) {
  for (const auto& [name, counter] : timeline.counters) {
    const auto summary = node.marks.counters.find(name);
    if (summary == node.marks.counters.end() || summary->second.total()) {
      curves.push_back(curve_of_steps({NodeCurve::Kind::counter, name}, counter.rates, timeline));
    }
    if (counter.levels.empty()) continue;
    curves.push_back(
        curve_of_steps({NodeCurve::Kind::counter, name, "", true}, counter.levels, timeline));
  }
}

}  // namespace

std::optional<double> NodeCurve::height(std::size_t index,
                                        const analysis::Interval& interval) const {
  const analysis::Integral part = amount(index);
  const std::optional<double> known = known_rate(part, interval);
  // A sum of meters has the joules of the others while one is missing.
  if (is_level || (!known && part.value == 0)) return known;
  return part.value / interval.seconds();
}

std::string NodeCurve::height_unit() const {
  if (is_level) return unit;
  if (energy) return "W";
  if (unit == "s") return kind == Kind::region ? "threads" : "CPUs";
  return (unit.empty() ? "1" : unit) + "/s";
}

std::string basis_and_coverage(const analysis::Energy& energy) {
  return fmt::format("{}, {}", energy.basis(),
                     join(analysis::coverage_names(energy.covers), " + "));
}

std::vector<NodeCurve> curves_of(const analysis::NodeSummary& node,
                                 const analysis::NodeTimeline& timeline) {
  using Kind = NodeCurve::Kind;
  std::vector<NodeCurve> curves;
  const auto add_joules = [&](Kind kind, std::string name, const analysis::Curve& curve,
                              const analysis::Energy& energy,
                              const analysis::DeviceSummary* device = nullptr) {
    if (curve.empty() || !energy.available()) return;
    curves.push_back({kind, std::move(name), "J", false, amounts_in(curve), &energy, device});
  };
  add_joules(Kind::node, "total", timeline.total, node.energy);
  add_joules(Kind::part, "cpu", timeline.cpu, node.split.cpu);
  add_joules(Kind::part, "dram", timeline.dram, node.split.dram);
  add_joules(Kind::part, "gpu", timeline.gpu, node.split.gpu);
  for (std::size_t i = 0; i < node.devices.size(); ++i) {
    const analysis::DeviceSummary& listed = node.devices[i];
    add_joules(Kind::device, listed.device.source + '/' + listed.device.name, timeline.devices[i],
               listed.energy, &listed);
  }
  for (const auto& [series, amounts] : timeline.series) {
    curves.push_back({.kind = Kind::series,
                      .name = series.name(),
                      .unit = series.unit,
                      .is_level = !series.is_counter,
                      .amount = amounts_in(amounts),
                      .series = &series});
  }
  for (const auto& [name, threads] : timeline.regions) {
    curves.push_back(curve_of_steps({Kind::region, name, "s"}, threads, timeline));
  }
  add_counter_curves(node, timeline, curves);
  return curves;
}

analysis::Timelines timelines_of(const analysis::RunSummary& run,
                                 const analysis::TimelineOptions& options) {
  analysis::Timelines timelines(run, options);
  if (options.step && timelines.step() != *options.step) {
    print_message(fmt::format(
        "the step is {}, since {} would give a node more than {} values of each series",
        format_duration(timelines.step()), format_duration(*options.step), options.max_intervals));
  }
  return timelines;
}

}  // namespace jobwatt::formats
