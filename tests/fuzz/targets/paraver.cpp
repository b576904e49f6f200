#include "analysis/load_runs.hpp"
#include "formats/paraver/merge_report.hpp"
#include "formats/paraver/trace_reader.hpp"
#include "fuzz/target.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::fuzz {
namespace {

/// A second at 100 W on the host "n1".
analysis::RunSummary run_in(const fs::path& folder) {
  const Instant begin(1'750'000'000s);
  formats::RecordingBuilder node({.run = {.id = "run"}, .node = {.host = "n1"}});
  node.add_series({"meter", "wall", recording::DeviceKind::node},
                  {.quantity = "power", .unit = "W"}, {{begin, 100}, {begin + 1s, 100}});
  node.add_event(recording::Execution{
      .begin = begin, .end = recording::ExecutionEnd{.time = begin + 1s, .exit_code = 0}});
  formats::OutputFolder out(folder);
  return analysis::load_runs({save_run({node}, out).value()});
}

std::size_t objects_in(const formats::paraver::TraceLayout& layout) {
  std::size_t objects = layout.threads();
  for (const auto& node : layout.nodes) objects += 1 + node.cpus.size();
  return objects;
}

}  // namespace

/// The parts are "prv", "pcf" and "row".
void paraver_trace(std::string_view input) {
  static const ScratchFolder runs;
  static const analysis::RunSummary run = run_in(runs.path());
  const ScratchFolder folder;
  for (const auto& [name, body] : parts_of(input)) {
    if (name == "prv" || name == "pcf" || name == "row")
      folder.write("t." + std::string(name), body);
  }
  const fs::path trace = folder.path() / "t.prv";
  if (objects_in(formats::paraver::TraceReader(trace, "").layout()) > 1000) return;  // only slow
  const fs::path out = folder.path() / "out";
  const formats::paraver::MergeResult result =
      formats::paraver::merge_trace(run, {.trace = trace, .out = out});
  merge_text(result, true);
  merge_json(result);
  double joules = 0;
  for (const auto& [name, task] : result.tasks.marks.regions) joules += task.own.energy.joules;
  require(joules >= 0 && joules <= run.energy.joules * (1 + 1e-9), "tasks get no invented energy");
}

}  // namespace jobwatt::fuzz
