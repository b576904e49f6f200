#include "formats/common/importing.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include "analysis/node_analysis.hpp"
#include "base/error.hpp"
#include "base/host_list.hpp"
#include "base/ids.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "recording/run_folder.hpp"

namespace jobwatt::formats {
namespace {

using FilesByImporter = std::map<const Importer*, std::vector<fs::path>>;

std::vector<fs::path> files_under(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code failure;
  for (fs::recursive_directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    std::error_code dangling;
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(dangling)) {
      files.push_back(*entry);
    }
  }
  if (failure) throw Error(cannot("read all of", folder, failure.value()));
  std::ranges::sort(files, naturally_before, &fs::path::native);
  return files;
}

const Importer* importer_of(const fs::path& file, const std::vector<Importer>& importers) {
  std::error_code absent;
  if (fs::is_fifo(file, absent)) {
    throw Error(file.native() + " is a pipe; files are read twice, so save it first");
  }
  const std::string start = first_bytes(file);
  const auto found = std::ranges::find_if(
      importers, [&](const Importer& importer) { return importer.recognises(file, start); });
  return found == importers.end() ? nullptr : &*found;
}

FilesByImporter sort_files(const std::vector<fs::path>& paths,
                           const std::vector<Importer>& importers) {
  FilesByImporter sorted;
  std::set<fs::path> seen;
  for (const fs::path& path : paths) {
    std::error_code unknown;
    const bool is_folder = fs::is_directory(path, unknown);
    bool any = false;
    for (const fs::path& file : is_folder ? files_under(path) : std::vector{path}) {
      const Importer* importer = importer_of(file, importers);
      any |= importer != nullptr;
      if (importer != nullptr && seen.insert(fs::weakly_canonical(file, unknown)).second) {
        sorted[importer].push_back(file);
      }
    }
    if (any) continue;
    std::vector<std::string> names;
    names.reserve(importers.size());
    for (const Importer& importer : importers) names.emplace_back(importer.name);
    throw Error(fmt::format("{} {} that jobwatt can import; it knows {}", path.native(),
                            is_folder ? "holds no file" : "is no file", join(names, ", and ")));
  }
  return sorted;
}

/// The energy that a report of the run will show.
double imported_joules(const ImportedRun& run) {
  double joules = 0;
  for (const RecordingBuilder& recording : run) {
    analysis::NodeAnalysis analysis;
    recording::RecordingReader reader(analysis);
    reader.feed(recording.bytes());
    reader.finish();
    joules += std::move(analysis).finish().energy.joules;
  }
  return joules;
}

/// False if `folder` holds no earlier import of this run. Tags and meters that were added stay.
bool update_run(const ImportedRun& run, const Importer& importer, const fs::path& folder) {
  std::error_code absent;
  if (importer.progress == nullptr || !fs::is_directory(folder, absent)) return false;
  const std::vector<fs::path> recordings = recording::recordings_in(folder);
  if (recordings.size() != 1) return false;
  const recording::Header& header = run.front().header();
  const std::optional<recording::Header> stored = recording::read_header(recordings.front());
  if (!stored || stored->node.boot_id != header.node.boot_id) return false;
  const std::string bytes = run.front().bytes();
  if (importer.progress(header) >= importer.progress(*stored) &&
      read_file(recordings.front()) != bytes) {
    fs::remove(recording::summary_path(recordings.front()), absent);
    replace_file(recordings.front(), bytes);
  }
  return true;
}

}  // namespace

std::string first_bytes(const fs::path& file) {
  const auto bytes = read_file(file, 1U << 16);
  if (!bytes) throw Error(cannot("read", file));
  return *bytes;
}

std::optional<fs::path> save_run(const ImportedRun& run, OutputFolder& out) {
  const std::string& id = run.at(0).header().run.id;
  if (!is_identifier(id)) throw Error(fmt::format(R"("{}" cannot name a run)", printable(id)));
  const fs::path draft = out.scratch();
  std::set<std::string> names;
  for (const RecordingBuilder& recording : run) {
    const std::string bytes = recording.bytes();
    const std::string name =
        recording::recording_name(recording.header().node.host, digest_hex(bytes, 8));
    replace_file(draft / name, bytes);
    names.insert(name);
  }

  fs::path folder = out.folder() / id;
  if (::rename(draft.c_str(), folder.c_str()) == 0) return folder;
  if (errno != ENOTEMPTY && errno != EEXIST) throw Error(cannot("create", folder));
  fs::remove_all(draft);
  std::set<std::string> there;
  for (const fs::path& recording : recording::recordings_in(folder))
    there.insert(recording.filename());
  return there == names ? std::optional(folder) : std::nullopt;
}

std::vector<fs::path> import_runs(const std::vector<fs::path>& paths,
                                  const std::vector<Importer>& importers, const fs::path& out) {
  std::vector<std::pair<ImportedRun, const Importer*>> runs;
  for (const auto& [importer, files] : sort_files(paths, importers)) {
    for (ImportedRun& run : importer->read(files)) runs.emplace_back(std::move(run), importer);
  }
  OutputFolder staging(out);
  std::vector<fs::path> folders;
  std::vector<std::string> taken;
  ProgressBar bar("Writing runs", runs.size());
  for (const auto& [run, importer] : runs) {
    const std::string& id = run.front().header().run.id;
    if (update_run(run, *importer, out / id)) {
      folders.push_back(out / id);
    } else if (const auto folder = save_run(run, staging)) {
      folders.push_back(*folder);
    } else {
      taken.push_back(id);
    }
    bar.show(folders.size() + taken.size());
  }
  if (taken.empty()) return folders;
  throw Error(fmt::format(
      "{} has other data for {}; remove that, or import into another folder with --out{}",
      out.native(), name_a_few(taken),
      folders.empty() ? ""
                      : fmt::format(" (imported: {})", count_of(folders.size(), "other run"))));
}

bool totals_differ(double joules, double stated_joules) {
  return std::abs(joules - stated_joules) > 0.01 * std::abs(stated_joules);
}

void check_stated_totals(ImportedRun& run, const std::vector<double>& stated_joules,
                         std::string_view source) {
  if (stated_joules.empty()) return;
  const double joules = imported_joules(run);
  const auto stated =
      std::ranges::find_if(stated_joules, [&](double each) { return totals_differ(joules, each); });
  if (stated == stated_joules.end()) return;
  run.front().add_event(
      recording::Notice{"total-differs"_warning,
                        fmt::format("{} states a total of {}, but the imported run has {}", source,
                                    format_si(*stated, "J"), format_si(joules, "J"))});
}

}  // namespace jobwatt::formats
