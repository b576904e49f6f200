#include "run/plugins/run_conclusion.hpp"

#include <unistd.h>

#include <algorithm>
#include <functional>

#include "analysis/load_runs.hpp"
#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "run/plugins/conclusion.hpp"

namespace jobwatt::run {
namespace {

using StagingState = StagedNodes::StagingState;

// A little longer than a dead node's recording can seem to be alive.
constexpr Nanos running_timeout = 6s;

fs::path mark_of(const fs::path& folder, const std::string& deed) {
  return folder / "plugins" / ('.' + deed);
}

bool is_claimed(const fs::path& folder, const std::string& deed) {
  return ::access(mark_of(folder, deed).c_str(), F_OK) == 0;
}

/// False if another node has been here first. Parallel file systems may lack locks, but not this.
bool claim(const fs::path& folder, const std::string& deed) {
  std::error_code unwritable;
  fs::create_directories(folder / "plugins", unwritable);
  return Descriptor::open(mark_of(folder, deed), O_WRONLY | O_CREAT | O_EXCL) || errno != EEXIST;
}

Nanos timeout_for(StagingState outlook, const PluginSet& plugins, const PostProcessor& node) {
  if (outlook == StagingState::settled || (node.hurries && node.has_peers)) return 0s;
  const Nanos limit = plugins.gather_timeout > 0s ? plugins.gather_timeout : Nanos::max();
  return outlook == StagingState::staging ? limit : std::min(limit, running_timeout);
}

/// True if another node is still to come, and will then take over.
bool await_nodes(StagedNodes& arrivals, const PluginSet& plugins, const PostProcessor& node,
                 const std::function<bool()>& is_moot) {
  const Instant start = BootClock::now();
  for (Nanos pause = 5ms;; pause = std::min<Nanos>(2 * pause, 250ms)) {
    if (is_moot()) return true;
    const StagingState outlook = arrivals.look();
    const bool gives_up = BootClock::now() - start >= timeout_for(outlook, plugins, node);
    if (!gives_up && !await_readable(node.cancel, after(pause))) continue;
    return node.has_peers &&
           (outlook == StagingState::running || (node.hurries && outlook != StagingState::settled));
  }
}

Conclusion conclude(const PluginSet& plugins, const fs::path& folder, const StagedNodes& arrivals,
                    bool is_final, int cancel) {
  Conclusion conclusion;
  recording::PluginResults& results = conclusion.results;
  try {
    // For a result that will be replaced, the nodes that go on are not worth a long analysis.
    const analysis::RunSummary run =
        analysis::load_runs({folder}, {.analyse_until = is_final ? Deadline::max() : after(1s)});
    const JobIdentity job = identity_of(run);
    results.data = post_process(plugins, job, run, arrivals.stagings(), cancel);
    if (is_final && claim(folder, "outputs")) {
      results.of_outputs = write_outputs(plugins, job, run, results.data, cancel);
    } else {
      results.of_outputs = recording::read_plugin_results(folder).of_outputs;
    }
    save_plugin_results(folder, results);
  } catch (const Error& error) {
    conclusion.unsaved_because = error.what();
  }
  return conclusion;
}

}  // namespace

std::optional<Conclusion> conclude_run(const PluginSet& plugins, const fs::path& folder,
                                       StagedNodes& arrivals, const PostProcessor& node) {
  // Results that are there already were made without this node.
  const bool is_late = ::access(recording::plugin_results_path(folder).c_str(), F_OK) == 0;
  const bool is_asked = node.leads || (is_late && node.has_peers);
  if (!is_asked && !node.stands_in) return std::nullopt;
  if (node.leads) claim(folder, "leader");
  const auto is_moot = [&] { return !is_asked && is_claimed(folder, "leader"); };
  std::optional<Conclusion> conclusion;
  for (;;) {
    const bool is_final = !await_nodes(arrivals, plugins, node, is_moot);
    const std::string seen = arrivals.digest();
    if (!is_asked && !conclusion && (!is_final || arrivals.are_complete())) return conclusion;
    if (!is_final && (is_late || conclusion)) return conclusion;
    if (!claim(folder, seen + (is_final ? "" : "-so-far"))) return conclusion;
    conclusion = conclude(plugins, folder, arrivals, is_final, node.cancel);
    // A node that staged meanwhile found no results yet, and has left it to us.
    arrivals.look();
    if (arrivals.digest() == seen || await_readable(node.cancel, after(0s))) return conclusion;
  }
}

}  // namespace jobwatt::run
