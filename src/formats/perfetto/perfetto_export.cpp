#include "formats/perfetto/perfetto_export.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/progress.hpp"
#include "formats/common/node_curves.hpp"
#include "formats/common/region_changes.hpp"
#include "formats/perfetto/packet_writer.hpp"

namespace jobwatt::formats {
namespace {

using perfetto::PacketWriter;
using perfetto::TrackId;

/// The tracks of one node.
class NodeTracks {
 public:
  NodeTracks(PacketWriter& writer, const analysis::NodeSummary& node,
             const analysis::NodeTimeline& timeline)
      : writer_(writer),
        node_(node),
        timeline_(timeline),
        root_(writer.add_track(TrackId::none, node.header.node.host)) {
    for (std::size_t i = 0; i < timeline.intervals.size(); ++i) {
      if (pauses_after(i)) before_pauses_.push_back(i);
    }
  }

  void write() {
    for (const NodeCurve& curve : curves_of(node_, timeline_)) {
      // Slices show regions better, as long as they are all there.
      if (curve.kind == NodeCurve::Kind::region && has_all_edges(node_)) continue;
      write_counter(curve);
      if (curve.kind == NodeCurve::Kind::node) write_basis(curve);
    }
    read_region_changes(node_, timeline_,
                        [this](const RegionChange& change) { write_slices(change); });
  }

 private:
  struct Thread {
    TrackId track;
    std::vector<std::string> open;
  };

  TrackId group(const std::string& name) {
    const auto [entry, is_new] = groups_.try_emplace(name);
    if (is_new) entry->second = writer_.add_track(root_, name);
    return entry->second;
  }

  TrackId add_counter(const NodeCurve& curve) {
    const std::string unit = curve.height_unit();
    switch (curve.kind) {
      case NodeCurve::Kind::node:
        return writer_.add_counter(root_, "Power", unit);
      case NodeCurve::Kind::part:
        return writer_.add_counter(root_, "Power of " + curve.name, unit);
      case NodeCurve::Kind::device:
        return writer_.add_counter(group("Devices"), curve.name, unit);
      case NodeCurve::Kind::series:
        return writer_.add_counter(group("Resources"), curve.name, unit);
      case NodeCurve::Kind::region:
        return writer_.add_counter(group("Threads in regions"), curve.name, unit);
      case NodeCurve::Kind::counter:
        break;
    }
    return writer_.add_counter(group("Counters"),
                               curve.name + (curve.is_level ? "" : " per second"), unit);
  }

  bool pauses_after(std::size_t i) const {
    const std::vector<analysis::Interval>& intervals = timeline_.intervals;
    return i + 1 == intervals.size() || intervals[i + 1].begin > intervals[i].end;
  }

  /// A counter holds its value until the next, and cannot be missing, so it is 0 in gaps.
  void write_counter(const NodeCurve& curve) {
    const TrackId track = add_counter(curve);
    double shown = 0;
    bool is_shown = false;
    for (std::size_t i = 0; i < timeline_.intervals.size(); ++i) {
      const analysis::Interval& interval = timeline_.intervals[i];
      const std::optional<double> height = curve.height(i, interval);
      if (is_shown ? height != shown : height.has_value()) {
        writer_.set(track, interval.begin, height.value_or(0));
      }
      shown = height.value_or(0);
      is_shown = height.has_value();
      // Nothing happens until it changes or the measurement pauses.
      i = std::min(curve.next_change(i) - 1, *std::ranges::lower_bound(before_pauses_, i));
      if (!is_shown || !pauses_after(i)) continue;
      writer_.set(track, timeline_.intervals[i].end, 0);
      is_shown = false;
    }
  }

  void write_basis(const NodeCurve& power) {
    const TrackId track = writer_.add_track(root_, "Basis of the power");
    const std::string known = basis_and_coverage(*power.energy);
    std::string_view shown;
    for (std::size_t i = 0; i < timeline_.intervals.size(); ++i) {
      const analysis::Interval& interval = timeline_.intervals[i];
      const std::string_view basis =
          power.lacks_readings(i, interval) ? std::string_view(missing_readings) : known;
      if (!shown.empty() && shown != basis) writer_.end(track, interval.begin);
      if (shown != basis) writer_.begin(track, interval.begin, std::string(basis));
      shown = basis;
      if (!pauses_after(i)) continue;
      writer_.end(track, interval.end);
      shown = {};
    }
  }

  void write_slices(const RegionChange& change) {
    const auto [entry, is_new] = threads_.try_emplace({change.process, change.thread});
    Thread& thread = entry->second;
    if (is_new) {
      thread.track = writer_.add_track(
          group("Regions"), fmt::format("{}, thread {}", change.process_name, change.thread));
    }
    const auto [ending, beginning] = std::ranges::mismatch(thread.open, change.open);
    for (auto left = thread.open.end() - ending; left > 0; --left)
      writer_.end(thread.track, change.time);
    for (auto name = beginning; name != change.open.end(); ++name) {
      writer_.begin(thread.track, change.time, *name);
    }
    thread.open.assign(change.open.begin(), change.open.end());
  }

  PacketWriter& writer_;
  const analysis::NodeSummary& node_;
  const analysis::NodeTimeline& timeline_;
  TrackId root_;
  std::vector<std::size_t> before_pauses_;  ///< The last interval is one of these.
  std::map<std::string, TrackId> groups_;
  std::map<std::pair<std::size_t, std::uint32_t>, Thread> threads_;
};

}  // namespace

void export_perfetto(const ExportRequest& request) {
  const analysis::RunSummary& run = request.run;
  const analysis::Timelines timelines = timelines_of(run, {.step = request.step});
  OutputFile file = request.out.open(request.stem() + ".pftrace");
  PacketWriter writer(file, timelines.origin());
  ProgressBar progress("Writing nodes", run.nodes.size());
  for (std::size_t i = 0; i < run.nodes.size(); ++i) {
    NodeTracks(writer, run.nodes[i], timelines.of(i)).write();
    progress.show(i + 1);
  }
  file.close();
  write_basis_file(run, request.stem(), {"A counter is 0 where nothing was measured."},
                   request.out);
}

}  // namespace jobwatt::formats
