#include "compat/codecarbon/import_codecarbon.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "analysis/codecarbon_runs.hpp"
#include "analysis/estimate.hpp"
#include "base/error.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "compat/codecarbon/history.hpp"
#include "formats/common/span_marks.hpp"

namespace jobwatt::compat::codecarbon {
namespace {

using RowsByRun = std::map<std::string, std::vector<Row>>;

constexpr const char* energy_tag = "energy_kwh";
constexpr std::size_t uuid_length = 36;

/// CodeCarbon writes a run's tasks to emissions_EXPERIMENT_RUNID.csv, beside its emissions.csv.
std::vector<fs::path> task_files_beside(const std::vector<fs::path>& files, const RowsByRun& runs) {
  std::set<fs::path> given;
  std::set<fs::path> folders;
  for (const fs::path& file : files) {
    given.insert(file.lexically_normal());
    folders.insert(file.lexically_normal().parent_path());
  }
  std::vector<fs::path> found;
  for (const fs::path& folder : folders) {
    for (const std::string& name : list_folder(folder.empty() ? "." : folder)) {
      const fs::path file = folder / name;
      const std::string stem = file.stem();
      if (name.starts_with("emissions_") && name.ends_with(".csv") && stem.size() > uuid_length &&
          runs.contains(stem.substr(stem.size() - uuid_length)) && !given.contains(file)) {
        found.push_back(file);
      }
    }
  }
  return found;
}

/// The row that describes the run: its last of emissions.csv, if it has any.
const Row& leading_row(const std::vector<Row>& rows) {
  return *std::ranges::max_element(
      rows, {}, [](const Row& row) { return std::pair(row.task.empty(), row.usage.kwh); });
}

/// The factors are those under which a report gives CodeCarbon's own energy and emissions.
void set_factors(recording::Header& header, const Usage& total, std::optional<double> pue) {
  const auto choose = [&](const char* name, double value) {
    header.settings[name] = fmt::format("{}", value);
    header.chosen_settings.emplace_back(name);
  };
  choose("overhead-watts", 0);
  if (pue) choose("pue", std::max(*pue, 1.0));
  // No facility has a PUE below 1, so such a factor goes into the intensity.
  if (total.kwh > 0)
    choose("carbon-intensity", 1000 * total.kg / total.kwh * std::min(pue.value_or(1), 1.0));
}

recording::Header header_of(const Row& row, const Usage& total) {
  recording::Header header{
      .run = {.id = "codecarbon-" + row.run_id.substr(0, 13),
              .name = row.project.empty() ? "codecarbon" : row.project,
              .launcher = std::string(analysis::codecarbon_launcher),
              .scope = std::string(recording::scope::node),
              .tags = row.tags},
      // The files name no host. The boot id keeps runs of the same time from being taken for one.
      .node = {.host = "unknown-host",
               .boot_id = row.run_id,
               .cpu_model = row.cpu_model,
               .cpus = row.cpus},
      // CodeCarbon gives its estimates no range.
      .settings = {{"period", "1s"}, {"estimate-range", "1"}}};
  header.run.tags["emissions_kg"] = fmt::format("{:.6g}", total.kg);
  header.run.tags[energy_tag] = fmt::format("{:.6g}", total.kwh);
  set_factors(header, total, row.pue);
  return header;
}

/// CodeCarbon writes "2 x MODEL" for the GPUs whose own sensors it reads, through NVML or AMD SMI.
bool has_gpu_sensors(std::string_view gpu_model) {
  const std::size_t times = gpu_model.find(" x ");
  return times != std::string_view::npos && parse_integer(gpu_model.substr(0, times));
}

class RunRecorder {
 public:
  explicit RunRecorder(const std::vector<Row>& rows)
      : row_(leading_row(rows)),
        history_(history_of(rows)),
        builder_(header_of(row_, history_.total())) {
    if (history_.total().seconds > longest_run_s)
      throw Error(fmt::format("CodeCarbon's run {} lasts over 366 days", row_.run_id));
    const Instant begin =
        formats::imported_instant(std::ranges::max(rows, {}, &Row::written).written) -
        from_seconds(history_.total().seconds);
    for (const History::Point& point : history_.points)
      times_.push_back(begin + from_seconds(point.total.seconds));
  }

  formats::ImportedRun record() && {
    builder_.add_event(recording::Execution{.key = row_.run_id,
                                            .begin = times_.front(),
                                            .end = recording::ExecutionEnd{.time = times_.back()}});
    add_meters();
    add_emissions();
    add_tasks();
    add_notices();
    formats::ImportedRun run{std::move(builder_)};
    check_stated_totals(run, {joules_of(history_.total().kwh)},
                        "CodeCarbon's file, before its PUE,");
    return run;
  }

 private:
  double joules_of(double kwh) const { return kwh * joules_per_kwh / row_.pue.value_or(1); }

  void add_meter(const recording::Device& device, double Usage::* kwh) {
    if (history_.total().*kwh == 0) return;
    const double scale = history_.total().*kwh < 1000 ? 1e-6 : 1e-3;
    std::vector<formats::Reading> readings{{times_.front(), 0}};
    Nanos shortest = Nanos::max();
    for (std::size_t i = 1; i < times_.size(); ++i) {
      // An energy counter that stands still is taken for a stuck one, so each step is above zero.
      const double least = *readings.back().value + 2 * scale;
      readings.push_back({times_[i], std::max(joules_of(history_.points[i].total.*kwh), least)});
      shortest = std::min(shortest, times_[i] - times_[i - 1]);
    }
    // With that period, even the shortest task counts as read by itself.
    builder_.add_series(device,
                        {.quantity = std::string(recording::quantity::energy),
                         .unit = "J",
                         .scale = scale,
                         .is_counter = true,
                         .period = shortest},
                        readings);
    if (device.kind == recording::DeviceKind::gpu)
      builder_.add_event(recording::GpuUse{row_.run_id, {{device.name, std::max(row_.gpus, 1)}}});
  }

  /// The files do not say whether the CPU's energy is from a sensor, and the memory's is a model's.
  void add_meters() {
    using enum recording::DeviceKind;
    const std::string estimate(analysis::estimate_source);
    const std::string sensors(analysis::codecarbon_launcher);
    if (!row_.has_parts) {
      add_meter({.source = estimate, .name = "total", .kind = module, .includes_gpus_of = sensors},
                &Usage::kwh);
      return;
    }
    add_meter({estimate, "cpu", cpu, row_.cpu_model}, &Usage::cpu_kwh);
    add_meter({estimate, "ram", dram}, &Usage::ram_kwh);
    const std::string& model = row_.gpu_model;
    const bool is_read = has_gpu_sensors(model);
    // One meter stands for all of them.
    const std::string group = model.starts_with("1 x ") ? model.substr(4) : "group of " + model;
    add_meter({is_read ? sensors : estimate, "gpu", gpu, is_read ? group : model}, &Usage::gpu_kwh);
  }

  /// Its period is the longest step, which also tells the analysis how long to wait for readings.
  void add_emissions() {
    std::vector<formats::Reading> readings;
    for (std::size_t i = 0; i < times_.size(); ++i)
      readings.push_back({times_[i], 1000 * history_.points[i].total.kg});
    builder_.add_series({std::string(analysis::codecarbon_launcher), "run"},
                        {.quantity = "emissions", .unit = "g", .scale = 1e-9, .is_counter = true},
                        readings);
  }

  void add_tasks() {
    formats::MarkedSpans process{{.execution = row_.run_id, .rank = 0}};
    for (std::size_t i = 1; i < times_.size(); ++i) {
      const std::string& task = history_.points[i].task;
      if (!task.empty()) process.spans.push_back({task, {times_[i - 1], times_[i]}});
    }
    if (process.spans.empty()) return;
    for (const recording::Marks& marks : formats::SpanMarks().marks_of({process}, times_))
      builder_.add_marks(marks);
  }

  void add_notices() {
    if (history_.total().kwh == 0) {
      builder_.add_event(
          recording::Notice{"no-energy"_warning, "CodeCarbon recorded no energy for this run"});
    }
    if (!row_.task.empty()) {
      builder_.add_event(recording::Notice{
          "imported"_warning,
          "only a task file has this run, so any PUE is still in its energy and the time outside "
          "tasks is missing; import its emissions.csv too"});
    }
    if (history_.lacks_time) {
      builder_.add_event(recording::Notice{
          "imported"_warning,
          "CodeCarbon's duration covers only the last task or restart of this run, so the time was "
          "worked out from its other figures; if the run has a task file, import that too"});
    }
  }

  const Row& row_;
  History history_;
  formats::RecordingBuilder builder_;
  std::vector<Instant> times_;  ///< Of the history's points.
};

std::vector<formats::ImportedRun> runs_in_files(const std::vector<fs::path>& files) {
  RowsByRun rows;
  const auto read = [&](const fs::path& file) {
    for (Row& row : read_rows(file)) rows[row.run_id].push_back(std::move(row));
  };
  std::ranges::for_each(files, read);
  std::ranges::for_each(task_files_beside(files, rows), read);

  std::vector<formats::ImportedRun> runs;
  ProgressBar bar("Adding up CodeCarbon's runs", rows.size());
  for (const auto& [id, of_run] : rows) {
    runs.push_back(RunRecorder(of_run).record());
    bar.show(runs.size());
  }
  return runs;
}

/// A run gets further rows for as long as its tracker lives, and its energy only rises.
std::optional<double> progress_of(const recording::Header& header) {
  const auto tag = header.run.tags.find(energy_tag);
  return tag == header.run.tags.end() ? std::nullopt : parse_real(tag->second);
}

}  // namespace

formats::Importer importer() {
  return {"CodeCarbon's emissions.csv with timestamp, duration, emissions and energy_consumed",
          [](const fs::path& /*file*/, std::string_view start) { return has_header(start); },
          runs_in_files, progress_of};
}

}  // namespace jobwatt::compat::codecarbon
