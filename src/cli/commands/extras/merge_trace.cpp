#include <fmt/format.h>

#include "base/error.hpp"
#include "base/units.hpp"
#include "cli/command.hpp"
#include "formats/paraver/merge_report.hpp"

namespace jobwatt::cli {
namespace {

std::optional<Nanos> chosen_offset(const Invocation& invocation) {
  if (!invocation.has("offset")) return std::nullopt;
  const std::string text = invocation.option("offset");
  const bool is_signed = text.starts_with('-') || text.starts_with('+');
  if (const auto length = parse_duration(text.substr(is_signed ? 1 : 0))) {
    return text.starts_with('-') ? -*length : *length;
  }
  throw UsageError(fmt::format(
      R"(--offset cannot be "{}"; it takes a time with a unit, such as 1.5s or -200ms)", text));
}

int merge_with_trace(const Invocation& invocation) {
  if (invocation.operands.empty()) {
    throw UsageError("merge-trace needs a run, and a trace or a COMPSs log folder");
  }
  formats::paraver::MergeRequest request{.trace = invocation.operands.back(),
                                         .host_map = invocation.option("host-map"),
                                         .offset = chosen_offset(invocation),
                                         .step = invocation.duration("step"),
                                         .task_event = invocation.option("task-event")};
  if (invocation.has("out")) request.out = invocation.option("out");
  Invocation of_runs = invocation;
  of_runs.operands.pop_back();
  const formats::paraver::MergeResult result =
      formats::paraver::merge_trace(of_runs.chosen_runs(invocation.settings()), request);
  print(invocation.option("format") == "json" ? merge_json(result)
                                              : merge_text(result, invocation.has("all")));
  return 0;
}

}  // namespace

Command merge_trace_command() {
  return {.name = "merge-trace",
          .summary = "Add power to an Extrae or COMPSs trace, for Paraver",
          .operands = "[RUN...] TRACE.prv|LOG_FOLDER",
          .example = "jobwatt merge-trace jobwatt-runs/slurm-mn5-4711 ~/.COMPSs/4711",
          .description =
              "This writes a copy of the trace with the run's power in it, and prints the energy "
              "of each type of task.",
          .options =
              {{"out", "DIR",
                "The folder for the merged trace (default: final_trace); with a COMPSs log folder, "
                "the folder in which to make final_trace"},
               {"host-map", "PAIRS", "Match the trace's node names to the run's: TRACE=RUN,..."},
               {"offset", "TIME",
                "Time from the run's start to the trace's start, instead of what their clocks say"},
               {"task-event", "TYPE",
                "The number or label of the event type that begins a task (default: 8000000)"},
               {"step", "TIME", "Time between values (default: the sampling period)"},
               {"job", "ID", "Add up all runs of this Slurm job or job array"},
               {"format", "FORMAT", "text or json (default: text)", {"text", "json"}},
               {"all", "", "Show every node and every type of task"}},
          .run = merge_with_trace};
}

}  // namespace jobwatt::cli
