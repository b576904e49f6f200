#include "run/launch/closing_summary.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <memory>
#include <thread>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "views/report/report.hpp"

namespace jobwatt::run {
namespace {

constexpr Nanos nodes_timeout = 2s;
constexpr Nanos analysis_timeout = 1s;
constexpr Nanos storage_timeout = 10s;

/// It only lists the folder, so that waiting puts little load on the file system.
bool all_are_summarised(const fs::path& folder) {
  std::ptrdiff_t unsummarised = 0;
  for (const std::string& name : list_folder(folder)) {
    unsummarised +=
        static_cast<int>(name.ends_with(".jwr")) - static_cast<int>(name.ends_with(".jws"));
  }
  return unsummarised <= 0;
}

bool is_complete(const analysis::RunSummary& run) {
  return run.state != analysis::State::running && run.missing_nodes == 0 &&
         std::ranges::count(run.warnings, "ranks-missing"_warning, &analysis::Warning::code) == 0;
}

analysis::RunSummary gather(const fs::path& folder, analysis::LoadOptions options,
                            const std::atomic<bool>& waiting) {
  options.only_latest_launch = true;
  const Deadline deadline = after(nodes_timeout);
  for (Nanos pause = 10ms;; pause = std::min<Nanos>(2 * pause, 200ms)) {
    const bool last_try = !waiting || passed(deadline);
    // A sampler that died leaves no summary, so the first look is a thorough one.
    if (last_try || pause == 10ms || all_are_summarised(folder)) {
      options.analyse_until = after(last_try ? analysis_timeout : 50ms);
      analysis::RunSummary run = load_runs({folder}, options);
      const bool skipped = std::ranges::count(run.warnings, "recording-unreadable"_warning,
                                              &analysis::Warning::code) > 0;
      if (last_try || (is_complete(run) && !skipped)) return run;
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

void print_closing_summary(const fs::path& folder, const analysis::LoadOptions& options,
                           const Settings& settings,
                           const std::function<bool()>& keep_waiting) try {
  const auto waiting = std::make_shared<std::atomic<bool>>(keep_waiting());
  std::packaged_task<std::string()> task([=] {
    const analysis::RunSummary run = gather(folder, options, *waiting);
    return views::closing_text(run, facility_of(run, settings));
  });
  std::future<std::string> text = task.get_future();
  std::thread(std::move(task)).detach();
  const Deadline deadline = after(storage_timeout);
  while (text.wait_for(20ms) != std::future_status::ready) {
    if (passed(deadline)) throw Error("the file system does not answer");
    if (!keep_waiting()) *waiting = false;
  }
  write_all(STDERR_FILENO, text.get());
} catch (const std::exception& error) {
  print_message(
      fmt::format(R"(no summary: {}; try "jobwatt report {}")", error.what(), folder.native()));
}

}  // namespace jobwatt::run
