#include "compat/ear/energy_folder.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "compat/ear/basis_tag.hpp"
#include "compat/ear/export_ear.hpp"
#include "compat/ear/import_ear.hpp"
#include "compat/ear/join.hpp"
#include "compat/ear/row_reader.hpp"
#include "formats/paraver/paraver_export.hpp"
#include "formats/pictures/pictures.hpp"
#include "recording/run_folder.hpp"
#include "views/report/overview.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::compat::ear {
namespace {

std::vector<fs::path> ear_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const std::string& name : list_folder(folder)) {
    std::error_code dangling;
    if (name.starts_with('.') || !fs::is_regular_file(folder / name, dangling)) continue;
    if (kind_of_file(formats::first_bytes(folder / name))) files.push_back(folder / name);
  }
  return files;
}

/// Whether a folder's only EAR files are those that we made of a run in it.
bool are_of_a_run(const std::vector<fs::path>& files) {
  return std::ranges::all_of(files, [](const fs::path& file) {
    return file.filename() == joined_loops_name
               ? fs::exists(file.parent_path() / joined_apps_name)
               : file.filename() == joined_apps_name &&
                     contains(formats::first_bytes(file), own_tag_prefix);
  });
}

bool holds_a_run(const fs::path& folder) {
  return std::ranges::any_of(recording::runs_in(folder), [](const fs::path& run) {
    return !recording::recordings_in(run).empty();
  });
}

/// In the words of compss_genenergy, which scripts look for.
std::string totals_text(const analysis::RunSummary& run) {
  const auto figure = [](std::optional<double> value) {
    return value ? fmt::format("{:.3f}", *value) : "unknown";
  };
  return fmt::format(
      "{}\n\t- Total Average Power : {} Watts (W)\n\t- Total Accumulated Energy : {} Joules (J)\n"
      "\t- Basis : {}\n",
      printable(views::headline(run)), figure(run.mean_watts()),
      figure(run.energy.available() ? std::optional(run.energy.joules) : std::nullopt),
      views::basis_phrase(run.energy));
}

std::string finish(const analysis::RunSummary& run, formats::OutputFolder& out) {
  out.write("average_power.png", draw_average_power(run, formats::PictureFormat::png));
  out.write("accumulated_energy.png", draw_accumulated_energy(run, formats::PictureFormat::png));
  write_paraver_trace(run, std::nullopt, "loops", out);
  std::string text;
  for (const fs::path& file : out.commit()) text += printable(views::path_phrase(file)) + '\n';
  for (const std::string& warning : views::warning_lines(run, false)) print_message(warning);
  return text + totals_text(run);
}

std::string from_run(const fs::path& folder, const fs::path& destination) {
  const analysis::RunSummary run = analysis::load_runs({folder}, {.show_progress = true});
  formats::OutputFolder out(destination);
  write_ear_files(run, NodeFiles::none, default_window, out);
  return finish(run, out);
}

std::string from_files(const std::vector<fs::path>& files, const fs::path& destination) {
  const std::map<std::int64_t, JobRows> jobs = read_jobs(files);
  formats::OutputFolder out(destination);
  std::vector<fs::path> folders;
  formats::OutputFolder imported(out.scratch());
  for (const formats::ImportedRun& run : runs_of(jobs))
    folders.push_back(save_run(run, imported).value());
  const analysis::RunSummary run = analysis::load_runs(folders, {.show_progress = true});
  join_files(files, jobs, destination, out);
  if (const auto caveat = formats::whole_node_caveat(run, name_of(Column::node_watts)))
    print_message(*caveat);
  return finish(run, out);
}

}  // namespace

std::string generate_energy_files(const fs::path& input, const fs::path& runs,
                                  const std::optional<fs::path>& out) {
  std::error_code unknown;
  if (fs::is_regular_file(input, unknown)) {
    throw Error(fmt::format("{} is a file; name the folder that it is in", input.native()));
  }
  if (!fs::is_directory(input, unknown) || !recording::recordings_in(input).empty()) {
    const fs::path run = recording::resolve_run(input, runs);
    return from_run(run, out.value_or(run));
  }
  for (const fs::path& folder : {input, input / "energy"}) {
    const std::vector<fs::path> files = ear_files_in(folder);
    if (are_of_a_run(files) && holds_a_run(folder)) {
      return from_run(recording::resolve_run(folder, runs), out.value_or(folder));
    }
    if (!files.empty()) return from_files(files, out.value_or(folder));
  }
  throw Error(fmt::format(
      "{} holds neither a run nor EAR's CSV files, which EAR writes only with --ear-user-db",
      input.native()));
}

}  // namespace jobwatt::compat::ear
