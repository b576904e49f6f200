#include "formats/csv/csv_export.hpp"

#include <array>

#include <fmt/format.h>

#include "base/csv_cell.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "formats/common/node_curves.hpp"

namespace jobwatt::formats {
namespace {

constexpr std::string_view headings =
    "run,host,time,start_s,duration_s,kind,name,value,unit,per_second,missing_s,basis,covers\n";

std::string_view to_string(NodeCurve::Kind kind) {
  constexpr std::array names{"node", "part", "device", "series", "region", "counter"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string date_cell(WallTime time) {
  return fmt::format("{}.{:06}Z", format_utc(time, "%Y-%m-%dT%H:%M:%S"),
                     time.time_since_epoch() % 1s / 1us);
}

std::string time_cells(const std::optional<WallTime>& origin, const analysis::Interval& interval) {
  return fmt::format("{},{:.9f},{:.9f}", origin ? date_cell(*origin + interval.begin) : "",
                     to_seconds(interval.begin), interval.seconds());
}

std::string number_cell(std::optional<double> value) {
  return value && std::isfinite(*value) ? fmt::format("{:.15g}", *value) : "";
}

/// It stands in every row, so it must not grow with the number of runs that are added up.
std::string run_cell(const analysis::RunSummary& run) {
  constexpr std::size_t most_named_runs = 20;
  if (run.ids.size() <= most_named_runs) return csv_cell(run.id());
  return csv_cell(fmt::format("{} and {} more", run.ids.front(), run.ids.size() - 1));
}

/// The cells of a curve that are the same in all its rows.
struct CurveCells {
  std::string names;
  std::string unit;
  std::string basis = ",";

  explicit CurveCells(const NodeCurve& curve)
      : names(fmt::format("{},{}", to_string(curve.kind), csv_cell(curve.name))),
        unit(csv_cell(curve.unit)) {
    if (!curve.energy) return;
    basis = fmt::format("{},{}", curve.energy->basis(),
                        join(analysis::coverage_names(curve.energy->covers), "+"));
  }
};

void write_node(const std::string& place, const std::optional<WallTime>& origin,
                const analysis::NodeTimeline& timeline, const std::vector<NodeCurve>& curves,
                OutputFile& file) {
  const std::vector<CurveCells> cells(curves.begin(), curves.end());
  for (std::size_t i = 0; i < timeline.intervals.size(); ++i) {
    const analysis::Interval& interval = timeline.intervals[i];
    const std::string time = time_cells(origin, interval);
    for (std::size_t c = 0; c < curves.size(); ++c) {
      const NodeCurve& curve = curves[c];
      const analysis::Integral amount = curve.amount(i);
      const std::optional<double> height = curve.height(i, interval);
      const std::optional<double> value = curve.is_level || !height ? height : amount.value;
      file.write(
          fmt::format("{},{},{},{},{},{},{},{}\n", place, time, cells[c].names, number_cell(value),
                      cells[c].unit, curve.is_level ? "" : number_cell(height),
                      number_cell(to_seconds(from_seconds(amount.missing_s))), cells[c].basis));
    }
  }
}

}  // namespace

void export_csv(const ExportRequest& request) {
  const analysis::RunSummary& run = request.run;
  const analysis::Timelines timelines = timelines_of(run, {.step = request.step});
  std::optional<WallTime> origin;
  if (run.started) origin = timelines.origin();
  OutputFile file = request.out.open(request.stem() + ".csv");
  file.write(headings);
  ProgressBar progress("Writing nodes", run.nodes.size());
  for (std::size_t i = 0; i < run.nodes.size(); ++i) {
    const analysis::NodeSummary& node = run.nodes[i];
    const analysis::NodeTimeline timeline = timelines.of(i);
    write_node(run_cell(run) + ',' + csv_cell(node.header.node.host), origin, timeline,
               curves_of(node, timeline), file);
    progress.show(i + 1);
  }
  file.close();
}

}  // namespace jobwatt::formats
