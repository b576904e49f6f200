#include "recording/run_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/parallel.hpp"
#include "recording/own_files.hpp"
#include "recording/reader.hpp"

namespace jobwatt::recording {
namespace {

constexpr std::string_view recording_suffix = ".jwr";

bool is_recording_name(std::string_view name) { return name.ends_with(recording_suffix); }

std::string ignore_rules() {
  std::string rules = fmt::format("{}/{}\n", ignore_file_title, ignore_file);
  for (const char* pattern : own_files) rules += fmt::format("/{}\n", pattern);
  for (const char* pattern : own_folders) rules += fmt::format("/{}/\n", pattern);
  return rules;
}

bool is_hidden(std::string_view name) { return name.starts_with('.'); }

bool holds_run(const fs::path& folder, const std::vector<std::string>& files) {
  if (std::ranges::any_of(files, is_recording_name)) return true;
  return !files.empty() && std::ranges::all_of(files, is_hidden) &&
         read_file(folder / ignore_file, ignore_file_title.size()) == ignore_file_title;
}

class LabelSink : public RecordSink {
 public:
  void describe(const Description& description) override {
    if (description.header) header = description.header;
  }
  void note(const Event& event) override {
    const auto* anchor = std::get_if<Anchor>(&event);
    if (anchor && !started) started = anchor->wall;
  }
  void take(std::span<const Block> /*blocks*/) override {}

  std::optional<Header> header;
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

fs::path added_meter_path(const fs::path& recording, std::string_view name) {
  return fs::path(recording).replace_extension(".meters") / fmt::format("{}.jwm", name);
}

std::vector<fs::path> added_meters_of(const fs::path& recording) {
  const fs::path folder = added_meter_path(recording, "any").parent_path();
  std::vector<fs::path> files;
  for (const std::string& name : list_folder(folder)) {
    if (name.ends_with(".jwm")) files.push_back(folder / name);
  }
  return files;
}

std::vector<fs::path> recordings_in(const fs::path& run) {
  std::vector<fs::path> recordings;
  for (const std::string& name : list_folder(run)) {
    if (is_recording_name(name)) recordings.push_back(run / name);
  }
  return recordings;
}

bool make_run_folder(const fs::path& run) {
  std::error_code failure;
  fs::create_directories(run, failure);
  if (failure) {
    errno = failure.value();
    return false;
  }
  if (!std::ranges::all_of(list_folder(run), is_hidden)) return true;
  const std::string rules = ignore_rules();
  const Descriptor file = Descriptor::open(run / ignore_file, O_WRONLY | O_CREAT | O_EXCL);
  if (file && write_all(file.get(), rules) != rules.size()) ::unlink((run / ignore_file).c_str());
  return true;
}

void remove_run_folder_if_unused(const fs::path& run) {
  const std::vector<std::string> files = list_folder(run);
  if (files.size() == 1 && read_file(run / ignore_file) == ignore_rules()) {
    ::unlink((run / ignore_file).c_str());
  }
  ::rmdir(run.c_str());
}

std::string run_id_in(const fs::path& run, const std::string& recorded_id) {
  std::error_code unknown;
  const std::string name =
      (fs::absolute(run, unknown) / "").lexically_normal().parent_path().filename();
  return name.starts_with(recorded_id + '.') && is_identifier(name) ? name : recorded_id;
}

std::vector<fs::path> runs_in(const fs::path& folder) {
  enum class Content { other, run, nothing };
  const std::vector<std::string> names = list_folder(folder);
  std::vector<Content> contents(names.size(), Content::other);
  for_each_in_parallel(names.size(), "", [&](std::size_t i) {
    if (!is_identifier(names[i])) return;
    const fs::path run = folder / names[i];
    const std::vector<std::string> files = list_folder(run);
    if (holds_run(run, files)) contents[i] = Content::run;
    if (files.empty() && ::access((run / ".").c_str(), R_OK) == 0) contents[i] = Content::nothing;
  });
  std::vector<fs::path> runs;
  std::vector<fs::path> empty;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (contents[i] != Content::other)
      (contents[i] == Content::run ? runs : empty).push_back(folder / names[i]);
  }
  return runs.empty() ? empty : runs;
}

std::optional<Header> read_header(const fs::path& recording) {
  LabelSink sink;
  read_recording(recording, sink, UINT64_MAX, [&] { return sink.header.has_value(); });
  return sink.header;
}

RunLabel label_run(const fs::path& run) {
  LabelSink sink;
  const auto complete = [&] { return sink.header && sink.started; };
  for (const fs::path& recording : recordings_in(run)) {
    try {
      read_recording(recording, sink, UINT64_MAX, complete);
    } catch (const Error&) {
      continue;  // a report on this run will say why
    }
    if (complete()) break;
  }
  RunInfo info = sink.header ? sink.header->run : RunInfo{.id = run.filename()};
  info.id = run_id_in(run, info.id);
  return {.folder = run,
          .run = std::move(info),
          .started = sink.started ? *sink.started : changed_at(run)};
}

std::vector<RunLabel> label_runs(const fs::path& folder) {
  std::vector<RunLabel> labels;
  for (const fs::path& run : runs_in(folder)) labels.push_back(label_run(run));
  std::ranges::stable_sort(labels, {}, &RunLabel::started);
  return labels;
}

fs::path resolve_run(const fs::path& path, const fs::path& runs) {
  // A run is often named after its program, which lies here too.
  std::error_code unknown;
  if (!fs::is_directory(path, unknown) && is_identifier(path.native()) &&
      ::access((runs / path).c_str(), R_OK) == 0)
    return runs / path;
  if (::access(path.c_str(), R_OK) != 0) {
    const std::string problem = cannot("read", path);
    if (path == runs) throw Error(problem + R"(; make a run with "jobwatt run -- COMMAND")");
    if (!is_identifier(path.native())) throw Error(problem);
    throw Error(fmt::format(R"({}; nor does {} have a run with that id (see "jobwatt list"))",
                            problem, runs.native()));
  }
  if (!fs::is_directory(path)) {
    throw Error(fmt::format("{} is a file; name the folder of a run", path.native()));
  }
  const std::vector<std::string> files = list_folder(path);
  const bool is_empty_run = files.empty() && fs::equivalent(path / "..", runs, unknown);
  if (is_empty_run || holds_run(path, files)) return path;
  const std::vector<RunLabel> labels = label_runs(path);
  if (labels.empty()) {
    throw Error(
        fmt::format(R"({} holds no run; make one with "jobwatt run -- COMMAND")", path.native()));
  }
  return labels.back().folder;
}

}  // namespace jobwatt::recording
