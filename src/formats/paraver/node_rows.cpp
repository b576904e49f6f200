#include "formats/paraver/node_rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "formats/common/ear_quantities.hpp"
#include "formats/common/region_changes.hpp"
#include "formats/paraver/trace_writer.hpp"

namespace jobwatt::formats::paraver {
namespace {

using Height = std::function<double(std::size_t interval)>;

struct ImportedQuantity {
  std::string_view quantity;
  EventKind kind;
  double factor = 1;
};

constexpr auto imported_from_ear = std::to_array<ImportedQuantity>({
    {ear_quantity::uncore_frequency, event::uncore_frequency, 1e-3},
    {ear_quantity::cpi, event::cpi},
    {ear_quantity::time_in_mpi, event::time_in_mpi},
    {ear_quantity::memory_bandwidth, event::memory_bandwidth},
    {ear_quantity::io_bandwidth, event::io},
    {ear_quantity::flop_rate, event::flop_rate},
});

class RowMaker {
 public:
  RowMaker(const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline,
           const std::vector<NodeCurve>& curves, RunLabels& labels)
      : node_(node), timeline_(timeline), curves_(curves), labels_(labels) {
    for (const auto& [key, use] : timeline.gpu_uses) {
      for (const auto& [name, count] : use.devices) gpus_.insert(name);
    }
    for (const auto& [key, execution] : timeline.executions) {
      if (execution.device != recording::device_name::job) ranks_.insert(execution.device);
    }
  }

  std::vector<NodeRow> make() && {
    for (const NodeCurve& curve : curves_) {
      if (curve.energy) add_power(curve);
    }
    for (const NodeCurve& curve : curves_) {
      if (curve.series) add_series(curve);
      if (curve.kind == NodeCurve::Kind::counter) add_counter(curve);
      if (curve.kind == NodeCurve::Kind::region && !has_all_edges(node_)) {
        add_own_type("", "Threads in " + curve.name, curve, 6);
      }
    }
    add_derived();
    return std::move(rows_);
  }

 private:
  std::vector<EventSeries>& row(const std::string& device) {
    const auto found = std::ranges::find(rows_, device, &NodeRow::device);
    return found == rows_.end() ? rows_.emplace_back(NodeRow{device}).metrics : found->metrics;
  }

  Height height_of(const NodeCurve* curve, double factor = 1) const {
    return [curve, factor, &intervals = timeline_.intervals](std::size_t i) {
      return curve ? curve->height(i, intervals[i]).value_or(0) * factor : 0;
    };
  }

  /// False if the row has it already, from another source.
  bool add_ear_type(const std::string& device, EventKind kind, const Height& height) {
    std::vector<EventSeries>& metrics = row(device);
    if (std::ranges::count(metrics, labels_.type(kind), &EventSeries::type) > 0) return false;
    metrics.push_back({labels_.type(kind),
                       [height](std::size_t i) { return to_event_value(height(i) * ear_scale); }});
    return true;
  }

  void add_own_type(const std::string& device, const std::string& name, const NodeCurve& curve,
                    int precision) {
    const std::string unit = curve.height_unit();
    const auto type =
        labels_.free_type(unit.empty() ? name : fmt::format("{} ({})", name, unit), precision);
    if (!type) return;
    const Height height = height_of(&curve, std::pow(10, type->second));
    row(device).push_back(
        {type->first, [height](std::size_t i) { return to_event_value(height(i)); }, &curve});
  }

  /// An accelerator slot counts as a GPU only where the GPUs in it have no meter.
  bool is_gpu_meter(const analysis::DeviceSummary& listed) const {
    if (listed.device.kind != recording::DeviceKind::gpu_slot) return listed.claimed;
    return std::ranges::none_of(node_.devices, [](const analysis::DeviceSummary& each) {
      return each.claimed && each.energy.available();
    });
  }

  void add_power(const NodeCurve& curve) {
    if (curve.kind == NodeCurve::Kind::node) {
      add_ear_type("", event::node_power, height_of(&curve));
      add_basis(curve);
    } else if (!curve.device) {
      if (curve.name == "cpu") add_ear_type("", event::cpu_power, height_of(&curve));
      if (curve.name == "dram") add_ear_type("", event::dram_power, height_of(&curve));
    } else if (!is_gpu_meter(*curve.device) ||
               !add_ear_type(curve.device->device.name, event::gpu_power, height_of(&curve))) {
      add_own_type("", curve.name + "/power", curve, 6);
    }
  }

  void add_basis(const NodeCurve& power) {
    const std::int64_t known = labels_.value(event::basis, basis_and_coverage(*power.energy));
    const std::int64_t missing = labels_.value(event::basis, std::string(missing_readings));
    row("").push_back(
        {labels_.type(event::basis), [=, &power, &intervals = timeline_.intervals](std::size_t i) {
           return power.lacks_readings(i, intervals[i]) ? missing : known;
         }});
  }

  void add_series(const NodeCurve& curve) {
    const recording::Series& series = *curve.series;
    const bool of_gpu = gpus_.contains(series.device);
    if (of_gpu && series.quantity == recording::quantity::utilisation &&
        add_ear_type(series.device, event::gpu_utilisation, height_of(&curve))) {
      return;
    }
    if (series.quantity == recording::quantity::frequency &&
        (of_gpu || series.device == recording::device_name::host) &&
        add_ear_type(of_gpu ? series.device : "",
                     of_gpu ? event::gpu_frequency : event::cpu_frequency,
                     height_of(&curve, 1e-3))) {
      return;
    }
    const auto* imported =
        std::ranges::find(imported_from_ear, series.quantity, &ImportedQuantity::quantity);
    if (series.source == ear_quantity::source && imported != imported_from_ear.end() &&
        add_ear_type("", imported->kind, height_of(&curve, imported->factor))) {
      return;
    }
    const int precision = series.unit == "s" ? 6 : 3;
    if (of_gpu || ranks_.contains(series.device)) {
      // One type for all, so that a view shows them side by side.
      add_own_type(series.device,
                   fmt::format("{}/{}/{}", series.source, of_gpu ? "gpu" : "rank", series.quantity),
                   curve, precision);
    } else {
      add_own_type("", curve.name, curve, precision);
    }
  }

  /// A counter can be of any size, so its largest value gets nine digits, which leaves room for
  /// nine more on other nodes.
  void add_counter(const NodeCurve& curve) {
    const Height height = height_of(&curve);
    double largest = 0;
    for (std::size_t i = 0; i < timeline_.intervals.size(); i = curve.next_change(i)) {
      largest = std::max(largest, std::abs(height(i)));
    }
    const double digits = largest > 0 ? std::ceil(std::log10(largest)) : 9;
    add_own_type("", "Counter " + curve.name, curve,
                 static_cast<int>(std::clamp(9 - digits, 0.0, 15.0)));
  }

  const NodeCurve* find(std::string_view device, std::string_view what) const {
    const auto found = std::ranges::find_if(curves_, [&](const NodeCurve& curve) {
      return curve.series && curve.series->device == device && curve.series->quantity == what;
    });
    return found == curves_.end() ? nullptr : &*found;
  }

  void add_derived() {
    const std::string_view io_device = find(recording::device_name::job, recording::quantity::read)
                                           ? recording::device_name::job
                                           : recording::device_name::host;
    if (const NodeCurve* read = find(io_device, recording::quantity::read)) {
      add_ear_type(
          "", event::io,
          [in = height_of(read), out = height_of(find(io_device, recording::quantity::written))](
              std::size_t i) { return (in(i) + out(i)) / 1e6; });
    }
    if (const NodeCurve* instructions =
            find(recording::device_name::job, recording::quantity::instructions)) {
      add_ear_type(
          "", event::cpi,
          [cycles = height_of(find(recording::device_name::job, recording::quantity::cycles)),
           done = height_of(instructions)](std::size_t i) {
            return done(i) > 0 ? cycles(i) / done(i) : 0;
          });
    }
  }

  const analysis::NodeSummary& node_;
  const analysis::NodeTimeline& timeline_;
  const std::vector<NodeCurve>& curves_;
  RunLabels& labels_;
  std::set<std::string> gpus_;
  std::set<std::string> ranks_;
  std::vector<NodeRow> rows_{1};
};

}  // namespace

std::vector<NodeRow> rows_of(const analysis::NodeSummary& node,
                             const analysis::NodeTimeline& timeline,
                             const std::vector<NodeCurve>& curves, RunLabels& labels) {
  return RowMaker(node, timeline, curves, labels).make();
}

}  // namespace jobwatt::formats::paraver
