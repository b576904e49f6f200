#include "compat/ear/export_ear.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/csv_cell.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "compat/ear/basis_tag.hpp"
#include "compat/ear/jobs.hpp"
#include "compat/ear/process_rows.hpp"
#include "compat/ear/row_writer.hpp"

namespace jobwatt::compat::ear {
namespace {

/// EAR's readers want a number, which only a scheduler's job has.
std::int64_t job_number(const analysis::RunSummary& run) {
  const std::string& id = run.header.run.job_id;
  const auto own = parse_integer(id.substr(0, id.find_first_not_of("0123456789")));
  return own.value_or(1 + *parse_integer(digest_hex(run.id(), 7), 16));
}

/// A scheduler's step, as in the launch "slurm-4711.3", or else the round.
std::int64_t step_number(const recording::Execution& execution) {
  const std::size_t dot = execution.launch.rfind('.');
  const auto step =
      dot == std::string::npos ? std::nullopt : parse_integer(execution.launch.substr(dot + 1));
  return step.value_or(execution.round);
}

/// The step is a second, to follow how the shares change, unless a node's curves would then fill
/// the memory.
Nanos step_for(const analysis::RunSummary& run, Seconds window) {
  std::size_t most_executions = 1;
  for (const analysis::NodeSummary& node : run.nodes)
    most_executions = std::max(most_executions, node.executions.size());
  return run.duration_s * static_cast<double>(most_executions) < 1e6 ? Seconds(1) : window;
}

class EarFiles {
 public:
  EarFiles(const analysis::RunSummary& run, formats::OutputFolder& out, WallTime origin)
      : out_(out),
        job_(std::to_string(job_number(run))),
        origin_(std::chrono::floor<Seconds>(origin.time_since_epoch())),
        all_apps_(out.open(joined_apps_name)),
        all_loops_(out.open(joined_loops_name)) {
    all_apps_.write(apps_.header());
    all_loops_.write(loops_.header());
  }

  void add_node(const analysis::NodeSummary& node, const std::vector<ProcessRows>& processes,
                NodeFiles names) {
    std::string apps;
    std::string loops;
    for (const ProcessRows& rows : processes) {
      const RowWriter::Cells owner = owner_of(node, *rows.process.execution);
      apps += app_row(owner, node, rows);
      for (const ProcessRows::Loop& loop : rows.loops) loops += loop_row(owner, rows, loop);
    }
    all_apps_.write(apps);
    all_loops_.write(loops);
    if (names == NodeFiles::none || processes.empty()) return;
    const bool old = names == NodeFiles::until_5_0;
    const std::string stem = (old ? "ear." : "ear_") + name_in_files(node.header.node.host);
    out_.write(stem + (old ? ".time.csv" : "_apps.csv"), apps_.header() + apps);
    out_.write(stem + (old ? ".time.loops.csv" : "_loops.csv"), loops_.header() + loops);
  }

  /// Returns the columns that it had nothing for.
  std::vector<std::string> close() {
    all_apps_.close();
    all_loops_.close();
    return loops_.unfilled();
  }

 private:
  std::string unix_time(Seconds time) const { return std::to_string((origin_ + time).count()); }

  std::string local_date(Seconds time, const char* layout) const {
    return format_local(WallTime(origin_ + time), layout);
  }

  std::string name_in_files(const std::string& host) {
    const std::string short_name = to_identifier(host.substr(0, host.find('.')));
    std::string name = short_name;
    for (int copy = 2; !file_names_.insert(lower_case(name)).second; ++copy) {
      name = fmt::format("{}-{}", short_name, copy);
    }
    return name;
  }

  RowWriter::Cells owner_of(const analysis::NodeSummary& node,
                            const recording::Execution& execution) {
    // ear2prv takes rows with one APPID for one application, whatever their nodes.
    const std::int64_t step = step_number(execution);
    std::int64_t app = std::max(execution.pid, 1);
    if (!app_ids_.emplace(step, app).second) app = next_spare_app_++;
    return {{"JOBID", job_},
            {"STEPID", std::to_string(step)},
            {"APPID", std::to_string(app)},
            {"NODENAME", csv_cell(node.header.node.host, ';')}};
  }

  std::string app_row(RowWriter::Cells cells, const analysis::NodeSummary& node,
                      const ProcessRows& rows) {
    const recording::RunInfo& info = node.header.run;
    cells.insert({{"USERID", ""},
                  {"GROUPID", ""},
                  {"JOBNAME", csv_cell(info.name.empty() ? info.id : info.name, ';')},
                  {"USER_ACC", ""},
                  {"ENERGY_TAG", basis_tag(node.energy)},
                  {"POLICY", "monitoring"},
                  {"POLICY_TH", "0.000000"},
                  {"START_TIME", unix_time(rows.start)},
                  {"END_TIME", unix_time(rows.end)},
                  {"JOB_EARL_START_TIME", unix_time(rows.start)},
                  {"JOB_EARL_END_TIME", unix_time(rows.end)},
                  {"START_DATE", local_date(rows.start, "%F %T")},
                  {"END_DATE", local_date(rows.end, "%F %T")},
                  {"TIME_SEC", fmt::format("{:.6f}", rows.process.time.seconds())}});
    return apps_.row(cells, rows.figures);
  }

  std::string loop_row(RowWriter::Cells cells, const ProcessRows& rows,
                       const ProcessRows::Loop& loop) {
    cells.insert({{"ITER_TIME_SEC", fmt::format("{:.6f}", to_seconds(loop.end - loop.begin))},
                  {"LOOPID", "1"},
                  {"LOOP_NEST_LEVEL", "1"},
                  {"LOOP_SIZE", "1"},
                  {"TIMESTAMP", unix_time(loop.end)},
                  {"ELAPSED", std::to_string((loop.end - rows.start).count())},
                  {"DATE", local_date(loop.end, "%d-%m-%Y %T")}});
    return loops_.row(cells, loop.figures);
  }

  formats::OutputFolder& out_;
  std::string job_;
  Seconds origin_;
  RowWriter apps_{FileKind::apps};
  RowWriter loops_{FileKind::loops};
  formats::OutputFile all_apps_;
  formats::OutputFile all_loops_;
  std::set<std::string> file_names_;
  std::set<std::pair<std::int64_t, std::int64_t>> app_ids_;
  std::int64_t next_spare_app_ = 10'000'001;  ///< Above any PID.
};

}  // namespace

void write_ear_files(const analysis::RunSummary& run, NodeFiles node_files, Seconds window,
                     formats::OutputFolder& out) {
  const analysis::Timelines timelines(
      run, {.step = step_for(run, window), .max_intervals = INT32_MAX, .marks = false});
  EarFiles files(run, out, timelines.origin());
  ProgressBar bar("Writing EAR's files", run.nodes.size());
  for (std::size_t node = 0; node < run.nodes.size(); bar.show(++node)) {
    const analysis::NodeTimeline timeline = timelines.of(node);
    files.add_node(run.nodes[node], rows_of_node(run.nodes[node], timeline, window), node_files);
  }
  std::vector<std::string> notes{"these columns are 0, which in EAR also means not measured: " +
                                 join(files.close(), ", ")};
  if (const auto caveat = formats::whole_node_caveat(run, name_of(Column::node_watts))) {
    notes.push_back(*caveat);
  }
  for (const std::string& note : notes) print_message(note);
  notes.emplace_back("a row's powers are its process's shares, which add up to its node's");
  notes.push_back(fmt::format("JOBID is {}", job_number(run)));
  write_basis_file(run, "ear", notes, out);
}

void export_ear(const formats::ExportRequest& request) {
  const Nanos window = request.step.value_or(default_window);
  if (window % 1s != 0s) {
    throw UsageError(fmt::format("--step cannot be {} for ear, whose times are whole seconds",
                                 format_duration(window)));
  }
  const auto names = request.options.find("ear-names");
  const bool newer = names != request.options.end() && names->second == "5.1";
  write_ear_files(request.run, newer ? NodeFiles::from_5_1 : NodeFiles::until_5_0,
                  std::chrono::floor<Seconds>(window), request.out);
}

}  // namespace jobwatt::compat::ear
