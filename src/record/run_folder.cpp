#include "record/run_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "record/reader.hpp"

namespace jobwatt {
namespace {

constexpr std::string_view recording_suffix = ".jwr";

bool is_recording_name(std::string_view name) { return name.ends_with(recording_suffix); }

class LabelSink : public RecordSink {
 public:
  void describe(const Description& description) override {
    if (description.header) run = description.header->run;
  }
  void note(const Event& event) override {
    const auto* anchor = std::get_if<Anchor>(&event);
    if (anchor && !started) started = anchor->wall;
  }
  void take(std::span<const Block> /*blocks*/) override {}

  std::optional<RunInfo> run;
  std::optional<WallTime> started;
};

WallTime changed_at(const fs::path& path) {
  struct stat status{};
  ::stat(path.c_str(), &status);
  return to_wall_time(status.st_mtim);
}

}  // namespace

std::string recording_name(std::string_view host, std::string_view tag) {
  return fmt::format("{}.{}{}", to_identifier(host, 63), tag, recording_suffix);
}

std::string new_recording_name(std::string_view host) {
  return recording_name(host, random_hex(8));
}

fs::path summary_path(const fs::path& recording) {
  return fs::path(recording).replace_extension(".jws");
}

std::vector<fs::path> recordings_in(const fs::path& run) {
  std::vector<fs::path> recordings;
  for (const std::string& name : list_folder(run)) {
    if (is_recording_name(name)) recordings.push_back(run / name);
  }
  return recordings;
}

std::vector<fs::path> runs_in(const fs::path& folder) {
  std::vector<fs::path> runs;
  for (const std::string& name : list_folder(folder)) {
    std::error_code unreadable;
    if (!is_identifier(name) || !fs::is_directory(folder / name, unreadable)) continue;
    const std::vector<std::string> files = list_folder(folder / name);
    const bool empty = files.empty() && ::access((folder / name).c_str(), R_OK) == 0;
    if (empty || std::ranges::any_of(files, is_recording_name)) runs.push_back(folder / name);
  }
  return runs;
}

RunLabel label_run(const fs::path& run) {
  LabelSink sink;
  const auto complete = [&] { return sink.run && sink.started; };
  for (const fs::path& recording : recordings_in(run)) {
    try {
      read_recording(recording, sink, UINT64_MAX, complete);
    } catch (const Error&) {
      continue;  // a report on this run will say why
    }
    if (complete()) break;
  }
  return {.folder = run,
          .run = sink.run.value_or(RunInfo{.id = run.filename()}),
          .started = sink.started ? *sink.started : changed_at(run)};
}

std::vector<RunLabel> label_runs(const fs::path& folder) {
  std::vector<RunLabel> labels;
  for (const fs::path& run : runs_in(folder)) labels.push_back(label_run(run));
  std::ranges::stable_sort(labels, {}, &RunLabel::started);
  return labels;
}

fs::path resolve_run(const fs::path& path, const fs::path& runs) {
  if (::access(path.c_str(), R_OK) != 0) {
    const std::string problem = cannot("read", path);
    if (is_identifier(path.native()) && ::access((runs / path).c_str(), R_OK) == 0)
      return runs / path;
    if (path == runs) throw Error(problem + R"(; make a run with "jobwatt run -- COMMAND")");
    if (!is_identifier(path.native())) throw Error(problem);
    throw Error(fmt::format(R"({}; nor does {} have a run with that id (see "jobwatt list"))",
                            problem, runs.native()));
  }
  if (!fs::is_directory(path)) {
    throw Error(fmt::format("{} is a file; name the folder of a run", path.native()));
  }
  std::error_code unknown;
  const bool is_stillborn = list_folder(path).empty() && fs::equivalent(path / "..", runs, unknown);
  if (is_stillborn || !recordings_in(path).empty()) return path;
  const std::vector<RunLabel> labels = label_runs(path);
  if (labels.empty()) {
    throw Error(
        fmt::format(R"({} holds no run; make one with "jobwatt run -- COMMAND")", path.native()));
  }
  return labels.back().folder;
}

}  // namespace jobwatt
