#include "compat/ear/import_ear.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/progress.hpp"
#include "compat/ear/node_recording.hpp"
#include "compat/ear/row_reader.hpp"
#include "formats/common/importing.hpp"

namespace jobwatt::compat::ear {
namespace {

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
  bool told_of_clock = false;
  formats::ImportedRun run;
  for (const auto& [host, work] : nodes) {
    header.node.host = host;
    formats::RecordingBuilder& recording = run.emplace_back(
        record_node(header, work, job_time.value_or(work.span().value_or(analysis::Span{}))));
    if (work.node_watts().empty()) recording.add_event(explain_no_power(work));
    if (!has_clock(work) && work.applications().size() > 1 && !std::exchange(told_of_clock, true)) {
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
