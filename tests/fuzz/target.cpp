#include "fuzz/target.hpp"

#include <cmath>
#include <stdexcept>

#include "analysis/load_runs.hpp"
#include "analysis/timeline.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "support/scratch_folder.hpp"
#include "views/report/report.hpp"

namespace jobwatt::fuzz {

const std::map<std::string_view, Target>& targets() {
  static const std::map<std::string_view, Target> all{{"ear", ear_files},
                                                      {"host-list", host_list},
                                                      {"ini", ini_file},
                                                      {"order", order},
                                                      {"paraver", paraver_trace},
                                                      {"parsec", parsec_segment},
                                                      {"perun", perun_json},
                                                      {"recording", recording},
                                                      {"rur-log", rur_log},
                                                      {"selectors", selectors},
                                                      {"sensors", sensor_files},
                                                      {"shared-memory", shared_memory},
                                                      {"tags-and-knobs", tags_and_knobs},
                                                      {"toml", toml_file},
                                                      {"carbon-file", carbon_file},
                                                      {"codecarbon", codecarbon_files},
                                                      {"cpu-name", cpu_name},
                                                      {"meter-log", meter_log},
                                                      {"prometheus", prometheus_answer},
                                                      {"slurm-energy", slurm_energy},
                                                      {"process-texts", process_texts}};
  return all;
}

bool accepts(Target target, std::string_view input) try {
  target(input);
  return true;
} catch (const Error&) {
  return false;
}

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(std::string("it does not hold that ") + what);
}

std::vector<Part> parts_of(std::string_view input) {
  std::vector<Part> parts;
  while (input.starts_with("@@ ")) {
    const std::string_view name = take_line(input).substr(3);
    const std::size_t end = std::min(input.find("\n@@ "), input.size());
    parts.push_back({name, input.substr(0, end)});
    input.remove_prefix(std::min(end + 1, input.size()));
  }
  return parts;
}

void show(const analysis::RunSummary& run) {
  require(std::isfinite(run.energy.joules) && std::isfinite(run.share.joules), "energy is finite");
  require(run.energy.joules >= 0 && run.duration_s >= 0, "energy and time are not negative");
  if (run.rounds.size() > 100) return;  // only slow
  const analysis::Facility facility = facility_of(run, {});
  const views::Output nowhere = [](std::string_view /*text*/) {};
  views::write_json_report(run, facility, nowhere);
  views::write_text_report(run, facility, true, nowhere);
  const analysis::Timelines timelines(run, {.max_intervals = 50, .stacks = true});
  for (std::size_t node = 0; node < run.nodes.size(); ++node) timelines.of(node);
}

void show(const formats::ImportedRun& imported) {
  const ScratchFolder runs;
  formats::OutputFolder out(runs.path());
  const analysis::RunSummary run = analysis::load_runs({save_run(imported, out).value()});
  for (const analysis::Warning& warning : run.warnings) {
    require(!warning.code.starts_with("recording-"), "an import makes a sound recording");
  }
  show(run);
}

}  // namespace jobwatt::fuzz
