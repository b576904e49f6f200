#include "compat/ear/import_ear.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/estimate.hpp"
#include "base/progress.hpp"
#include "compat/ear/basis_tag.hpp"
#include "compat/ear/node_work.hpp"
#include "compat/ear/quantities.hpp"
#include "compat/ear/row_reader.hpp"
#include "formats/common/importing.hpp"

namespace jobwatt::compat::ear {
namespace {

constexpr std::string_view job_execution = "job";

/// A gauge is straight between its readings, so each level takes one at either end.
std::vector<formats::Reading> gauge_readings(const SpanMeans& levels) {
  std::vector<formats::Reading> readings;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const auto& [span, value] = levels[i];
    const bool is_followed = i + 1 < levels.size() && levels[i + 1].span.begin <= span.end + 1ns;
    const Instant last = is_followed ? levels[i + 1].span.begin - 1ns : span.end;
    for (Instant time = span.begin; time < last; time += 1h) readings.push_back({time, value});
    readings.push_back({last, value});
    if (!is_followed) readings.push_back({last + 1ns, std::nullopt});
  }
  if (!readings.empty()) readings.pop_back();
  return readings;
}

std::vector<formats::Reading> counter_readings(const SpanMeans& rates) {
  std::vector<formats::Reading> readings;
  double total = 0;
  for (const auto& [span, rate] : rates) {
    if (readings.empty() || readings.back().time < span.begin)
      readings.push_back({span.begin, total});
    total += rate * span.seconds();
    readings.push_back({span.end, total});
  }
  return readings;
}

recording::Device device_called(std::string_view name,
                                recording::DeviceKind kind = recording::DeviceKind::other) {
  return {.source = std::string(formats::ear_quantity::source),
          .name = std::string(name),
          .kind = kind};
}

class NodeRecorder {
 public:
  NodeRecorder(const recording::Header& header, const NodeWork& work)
      : builder_(header),
        work_(work),
        basis_(basis_of_tag(work.label() ? work.label()->tag : "")) {}

  /// `span` is the job's time on the node. What no row covers of it is missing.
  formats::RecordingBuilder record(analysis::Span span) && {
    builder_.add_event(recording::Execution{.key = std::string(job_execution),
                                            .role = recording::Role::node_only,
                                            .begin = span.begin,
                                            .end = recording::ExecutionEnd{.time = span.end}});
    add_meters();
    add_applications(span);
    for (const auto& figure : node_column_series) {
      add_figure(device_called(figure.device), figure, FigureSelector::node(figure.column));
    }
    for (const recording::Notice& notice : work_.notices()) builder_.add_event(notice);
    return std::move(builder_);
  }

 private:
  void add_power(const recording::Device& device, const SpanMeans& watts) {
    if (watts.empty()) return;
    builder_.add_series(
        device, {.quantity = std::string(recording::quantity::power), .unit = "W", .scale = 1e-6},
        gauge_readings(watts));
  }

  template <class Which>
  void add_figure(const recording::Device& device, const ColumnSeries<Which>& figure,
                  const FigureSelector& metric) {
    const SpanMeans levels =
        scaled(figure.is_shared ? work_.sum(metric) : work_.mean(metric), figure.factor);
    if (levels.empty()) return;
    builder_.add_series(device,
                        {.quantity = std::string(figure.quantity),
                         .unit = std::string(figure.unit),
                         .scale = metric.is_count ? 1 : figure.factor * 1e-6,
                         .is_counter = metric.is_count},
                        metric.is_count ? counter_readings(levels) : gauge_readings(levels));
  }

  /// Returns their power.
  SpanMeans add_gpus() {
    std::vector<SpanMeans> watts;
    recording::GpuUse use{.execution = std::string(job_execution)};
    for (const int number : work_.gpus()) {
      const recording::Device gpu =
          device_called(fmt::format("gpu{}", number), recording::DeviceKind::gpu);
      add_power(gpu, watts.emplace_back(work_.gpu_watts(number)));
      use.devices[gpu.name] = 1;
      for (const auto& figure : gpu_column_series) {
        add_figure(gpu, figure, FigureSelector::gpu(number, figure.column));
      }
    }
    if (!use.devices.empty()) builder_.add_event(use);
    return combined(watts, Aggregation::sum);
  }

  void add_meters() {
    const bool is_whole = basis_.covers == analysis::covers_node;
    if (is_whole) add_power(device_called("node", recording::DeviceKind::node), work_.node_watts());

    const SpanMeans gpus = add_gpus();
    const SpanMeans dram = work_.sum(FigureSelector::node(Column::dram_watts));
    add_power(device_called("dram", recording::DeviceKind::dram), dram);
    recording::Device cpu = device_called("package", recording::DeviceKind::cpu);
    if (is_whole) {
      add_power(cpu, work_.sum(FigureSelector::node(Column::package_watts)));
    } else if ((basis_.covers & analysis::covers_cpu) != 0) {
      if (basis_.estimated)
        cpu = {std::string(analysis::estimate_source), "cpu", recording::DeviceKind::cpu};
      cpu.includes_dram = dram.empty() && (basis_.covers & analysis::covers_dram) != 0;
      add_power(cpu, difference(difference(work_.node_watts(), gpus), dram));
    }
  }

  /// Each is an execution, and where there are several, a part of the node's meter.
  void add_applications(analysis::Span job) {
    const std::vector<Application>& apps = work_.applications();
    std::map<std::string, int> uses;
    for (const Application& app : apps) {
      const analysis::Span span = work_.counted_span(app);
      if (span.begin >= span.end) continue;
      std::string name = app.name();
      if (const int use = ++uses[name]; use > 1) name += fmt::format(".{}", use);
      builder_.add_event(recording::Execution{
          .key = name,
          .role = recording::Role::nested,
          .pid = static_cast<int>(app.id.app),
          .launch = fmt::format("{}.{}", builder_.header().run.id, app.id.step),
          .device = name,
          .begin = span.begin,
          .end = recording::ExecutionEnd{.time = span.end}});
      if (apps.size() == 1 || basis_.estimated) continue;
      recording::Device part = device_called(name, recording::DeviceKind::part);
      part.within = "node";
      SpanMeans watts = clipped(app.levels(FigureSelector::node(Column::node_watts)), span);
      if (watts.empty()) continue;
      // While it does not run, its share is zero, and not missing.
      if (job.begin < span.begin) watts.insert(watts.begin(), SpanMean{{job.begin, span.begin}});
      if (span.end < job.end) watts.push_back({{span.end, job.end}});
      add_power(part, watts);
    }
  }

  formats::RecordingBuilder builder_;
  const NodeWork& work_;
  Basis basis_;
};

using WorkByHost = std::map<std::string, NodeWork>;

recording::Header header_of_job(std::int64_t job, const WorkByHost& nodes) {
  recording::Header header{.run = {.id = fmt::format("ear-{}", job),
                                   .launcher = "ear",
                                   .job_id = std::to_string(job),
                                   .nodes = static_cast<int>(nodes.size()),
                                   .scope = std::string(recording::scope::allocation)},
                           .settings = {{"period", "1s"}}};
  // Jobs on one node have shares of it, which must be added even where they overlap in time.
  header.node.boot_id = header.run.id;
  double longest_s = -1;
  for (const auto& [host, work] : nodes) {
    const AppRow* label = work.label();
    if (!label || label->seconds <= longest_s) continue;
    longest_s = label->seconds;
    header.run.name = label->name;
  }
  return header;
}

bool has_clock(const NodeWork& work) {
  return std::ranges::all_of(work.applications(), &Application::has_clock);
}

/// A run lasts as long as its longest node does. Where the nodes took turns, none lasted as long as
/// the job, so then each is given the job's whole time.
std::optional<analysis::Span> time_beyond_any_node(const WorkByHost& nodes) {
  std::optional<analysis::Span> job;
  double longest_s = 0;
  for (const auto& [host, work] : nodes) {
    const std::optional<analysis::Span> span = work.span();
    if (!span) continue;
    if (!has_clock(work)) return std::nullopt;
    longest_s = std::max(longest_s, span->seconds());
    job = job ? analysis::Span{std::min(job->begin, span->begin), std::max(job->end, span->end)}
              : span;
  }
  return job && job->seconds() > longest_s + 2 ? job : std::nullopt;
}

recording::Notice explain_no_power(const NodeWork& work) {
  return {"no-energy"_warning, work.span()
                                   ? "DC_NODE_POWER_W is 0 in every row, which is how EAR says "
                                     "that it did not measure the node"
                                   : "no row says how long its power was drawn"};
}

formats::ImportedRun run_of_job(std::int64_t job, const JobRows& rows) {
  WorkByHost nodes;
  for (const auto& [host, node] : rows) nodes.try_emplace(host, node);
  recording::Header header = header_of_job(job, nodes);
  const std::optional<analysis::Span> job_time = time_beyond_any_node(nodes);
  bool warned_of_clock = false;
  formats::ImportedRun run;
  for (const auto& [host, work] : nodes) {
    header.node.host = host;
    formats::RecordingBuilder& recording =
        run.emplace_back(NodeRecorder(header, work)
                             .record(job_time.value_or(work.span().value_or(analysis::Span{}))));
    if (work.node_watts().empty()) recording.add_event(explain_no_power(work));
    if (!has_clock(work) && work.applications().size() > 1 &&
        !std::exchange(warned_of_clock, true)) {
      recording.add_event(
          recording::Notice{"no-clock"_warning,
                            "these files have no start times, so steps are taken to follow "
                            "each other without a pause; the energy does not depend on it"});
    }
  }
  if (const auto stated = rows.begin()->second.stated_joules) {
    check_stated_totals(run, {*stated}, "eacct's summary");
  }
  return run;
}

}  // namespace

std::vector<formats::ImportedRun> runs_of(const std::map<std::int64_t, JobRows>& jobs) {
  std::vector<formats::ImportedRun> runs;
  ProgressBar bar("Adding up EAR's jobs", jobs.size());
  for (const auto& [job, rows] : jobs) {
    runs.push_back(run_of_job(job, rows));
    bar.show(runs.size());
  }
  return runs;
}

formats::Importer importer() {
  return {"EAR's CSV files or eacct's summary",
          [](const fs::path& /*file*/, std::string_view start) {
            return kind_of_file(start).has_value();
          },
          [](const std::vector<fs::path>& files) { return runs_of(read_jobs(files)); }};
}

}  // namespace jobwatt::compat::ear
