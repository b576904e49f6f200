#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "analysis/run_summary.hpp"
#include "formats/common/importing.hpp"

namespace jobwatt::fuzz {

/// Takes any bytes, and may refuse them with Error. Any other ending is a finding.
using Target = void (*)(std::string_view input);

/// Each has a folder of that name in inputs/, with its seeds and what it has found.
const std::map<std::string_view, Target>& targets();

/// False if the input was refused.
bool accepts(Target target, std::string_view input);

void carbon_file(std::string_view input);
void codecarbon_files(std::string_view input);
void cpu_name(std::string_view input);
void ear_files(std::string_view input);
void host_list(std::string_view input);
void ini_file(std::string_view input);
void meter_log(std::string_view input);
void order(std::string_view input);
void paraver_trace(std::string_view input);
void parsec_segment(std::string_view input);
void perun_json(std::string_view input);
void process_texts(std::string_view input);
void prometheus_answer(std::string_view input);
void recording(std::string_view input);
void rur_log(std::string_view input);
void selectors(std::string_view input);
void sensor_files(std::string_view input);
void shared_memory(std::string_view input);
void slurm_energy(std::string_view input);
void tags_and_knobs(std::string_view input);
void toml_file(std::string_view input);

// For the targets.

/// Throws std::logic_error, which is a finding.
void require(bool holds, const char* what);

/// An input that stands for several files or frames has a line "@@ NAME" before each.
struct Part {
  std::string_view name;
  std::string_view body;
};
std::vector<Part> parts_of(std::string_view input);

/// Writes every report of a run, and traces its timeline.
void show(const analysis::RunSummary& run);
/// The same for what an importer made, which must be a sound recording.
void show(const formats::ImportedRun& imported);

}  // namespace jobwatt::fuzz
