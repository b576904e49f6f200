#include "run/prune/prune.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "recording/run_folder.hpp"

namespace jobwatt::run::prune {
namespace {

/// The runs of each folder once, however often and by whatever path it is named.
std::vector<Candidate> candidates_in(const std::vector<fs::path>& folders) {
  std::vector<Candidate> candidates;
  std::set<fs::path> seen;
  for (const fs::path& folder : folders) {
    const std::vector<fs::path> runs = analysis::runs_at(folder);
    if (runs == std::vector{folder}) {
      throw UsageError(fmt::format(
          "{} is a run, and prune takes a folder of runs; to remove one run, delete its folder",
          folder.native()));
    }
    if (!seen.insert(fs::canonical(folder)).second) continue;
    for (const fs::path& run : runs) {
      // An empty folder may be anyone's.
      if (!list_folder(run).empty()) candidates.push_back({.folder = run});
    }
    for (const fs::path& remains : remains_in(folder))
      candidates.push_back({.folder = remains, .is_remains = true});
  }
  return candidates;
}

/// Why the content of an old run keeps it, if it does.
std::string reason_in_recordings(const Candidate& candidate, const Request& request,
                                 WallTime cutoff) try {
  // With a deadline no summary is cached, so that looking changes nothing.
  const analysis::RunSummary run =
      analysis::load_runs({candidate.folder}, {.analyse_until = Deadline::max()});
  if (run.state == analysis::State::running) return "it is still running";
  if (std::ranges::count(run.warnings, "recording-unreadable"_warning, &analysis::Warning::code) >
      0)
    return R"(a recording cannot be read; see "jobwatt report")";
  // Only a trial of "jobwatt tune" has one from jobwatt.
  if (candidate.files.has("output.log") && !run.tags.contains("tune"))
    return "jobwatt did not make output.log";
  const WallTime last = std::max(candidate.files.changed, candidate.started);
  const bool ended_late = std::ranges::any_of(
      run.nodes, [&](const analysis::NodeSummary& node) { return node.ended() > cutoff; });
  if (last > cutoff || ended_late)
    return "it was written, imported, copied or tagged more recently";
  if (run.state == analysis::State::interrupted && !request.includes_interrupted)
    return "it was interrupted; --interrupted removes such runs too";
  return "";
} catch (const Error& error) {
  return error.what();
}

/// False for a run that began too recently to be worth a word.
bool judge(Candidate& candidate, const Request& request, WallTime cutoff) {
  candidate.files = RunFiles::of(candidate.folder);
  candidate.kept_because = candidate.files.obstacle;
  if (candidate.is_remains) {
    candidate.name = "(left by an earlier prune)";
    candidate.started = candidate.files.changed;
    return true;
  }
  // Opening a pipe with a recording's name would hang.
  if (!std::ranges::all_of(recording::recordings_in(candidate.folder), [](const fs::path& path) {
        std::error_code unknown;
        return fs::is_regular_file(path, unknown);
      })) {
    if (candidate.kept_because.empty()) candidate.kept_because = "a recording is no file";
    return true;
  }
  const recording::RunLabel label = recording::label_run(candidate.folder);
  candidate.name = label.run.name;
  candidate.started = label.started;
  if (label.started > cutoff) return false;
  if (candidate.kept_because.empty())
    candidate.kept_because = reason_in_recordings(candidate, request, cutoff);
  return true;
}

}  // namespace

std::optional<Nanos> parse_age(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 6> days_in{
      {{"d", 1}, {"day", 1}, {"days", 1}, {"w", 7}, {"week", 7}, {"weeks", 7}}};
  constexpr double most_days = 36500;
  const std::string age = lower_case(trim(text));
  for (const auto& [unit, days] : days_in) {
    if (!age.ends_with(unit)) continue;
    const auto count = parse_real(trim(age.substr(0, age.size() - unit.size())));
    if (count && *count >= 0)
      return from_seconds(std::min(*count * days, most_days) * to_seconds(24h));
  }
  return parse_duration(age);
}

Plan make_plan(const std::vector<fs::path>& folders, const Request& request) {
  const WallTime cutoff = std::chrono::system_clock::now() - request.older_than;
  std::vector<Candidate> candidates = candidates_in(folders);
  std::vector<char> is_old(candidates.size());
  for_each_in_parallel(candidates.size(), "Reading runs", [&](std::size_t i) {
    is_old[i] = static_cast<char>(judge(candidates[i], request, cutoff));
  });
  Plan plan;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (is_old[i] == 0) {
      ++plan.recent;
      continue;
    }
    auto& group = candidates[i].kept_because.empty() ? plan.to_remove : plan.kept;
    group.push_back(std::move(candidates[i]));
  }
  std::ranges::stable_sort(plan.to_remove, {}, &Candidate::started);
  return plan;
}

bool carry_out(Plan& plan) {
  for_each_in_parallel(plan.to_remove.size(), "Removing runs", [&](std::size_t i) {
    Candidate& candidate = plan.to_remove[i];
    try {
      (candidate.is_remains ? remove_files : remove_run)(candidate.folder, candidate.files);
    } catch (const Error& error) {
      candidate.kept_because = error.what();
    }
  });
  const auto has_failed = [](const Candidate& each) { return !each.kept_because.empty(); };
  std::ranges::copy_if(plan.to_remove, std::back_inserter(plan.kept), has_failed);
  return std::erase_if(plan.to_remove, has_failed) == 0;
}

}  // namespace jobwatt::run::prune
