#include "run/plugins/run_conclusion.hpp"

#include <unistd.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "analysis/completeness.hpp"
#include "analysis/load_runs.hpp"
#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "recording/run_folder.hpp"
#include "run/plugins/post_processing.hpp"

namespace jobwatt::run {
namespace {

// A little longer than a dead node's recording can seem to be alive.
constexpr Nanos running_timeout = 6s;

enum class StagingState {
  done,     ///< All have staged that ever will.
  absent,   ///< Nothing at all has come from some.
  running,  ///< The job goes on somewhere.
  staging,  ///< The job has ended on a node, whose plugins are at work.
};

/// From the recording's start alone: analysing it would take long, and tell no more.
bool is_being_recorded(const fs::path& recording) try {
  const std::optional<recording::Header> header = recording::read_header(recording);
  // One that is still empty has a sampler that waits for the plugins' first phase.
  if (!header) return true;
  return analysis::state_of({analysis::RecordingFile::at(recording), {.header = *header}}) ==
         analysis::State::running;
} catch (const Error&) {
  return false;
}

/// Which nodes of a run have staged, as far as its folder tells.
class StagedNodes {
 public:
  /// This node is never waited for: it has staged, or is a login node.
  StagedNodes(fs::path folder, const recording::RunInfo& run, const PostProcessor& node)
      : folder_(std::move(folder)),
        nodes_(run.nodes),
        ranks_(run.ranks),
        own_host_(recording::staging_path({}, node.host).stem()) {
    if (node.staging) add(*node.staging);
  }

  /// Lists the folder once.
  StagingState refresh() {
    const std::vector<std::string> names = list_folder(folder_);
    recordings_.clear();
    are_complete_ = false;
    for (const std::string& name : names) {
      if (name.ends_with(".jwr")) recordings_.push_back(name);
      if (!name.ends_with(recording::staging_suffix) || by_host_.contains(fs::path(name).stem()))
        continue;
      if (const auto staging = recording::read_staging(folder_ / name)) add(*staging);
    }
    const std::set<std::string_view> listed(names.begin(), names.end());
    std::set<std::string> awaited;
    StagingState state = StagingState::done;
    for (const std::string& name : recordings_) {
      const std::string host = fs::path(name).stem().stem();
      if (by_host_.contains(host) || host == own_host_) continue;
      awaited.insert(host);
      if (listed.contains(recording::summary_path(name).native())) return StagingState::staging;
      if (state == StagingState::done && is_being_recorded(folder_ / name))
        state = StagingState::running;
    }
    if (state != StagingState::done) return state;
    if (lacks_unknown_nodes(by_host_.size() + awaited.size())) return StagingState::absent;
    are_complete_ = awaited.empty();
    return StagingState::done;
  }

  /// Whether every node had staged when the folder was last listed.
  bool are_complete() const { return are_complete_; }

  /// In the order of their hosts' names.
  std::vector<recording::NodeStaging> stagings() const {
    std::vector<recording::NodeStaging> stagings;
    stagings.reserve(by_host_.size());
    for (const auto& [host, staging] : by_host_) stagings.push_back(staging);
    std::ranges::sort(stagings, naturally_before, &recording::NodeStaging::host);
    return stagings;
  }

  /// It is the same for all who have seen the same recordings and stagings.
  std::string digest() const {
    std::string seen = join(recordings_, " ");
    for (const auto& [host, staging] : by_host_) seen += ' ' + host;
    return digest_hex(seen, 16);
  }

 private:
  void add(const recording::NodeStaging& staging) {
    by_host_.insert_or_assign(recording::staging_path({}, staging.host).stem(), staging);
  }

  bool lacks_unknown_nodes(std::size_t known) const {
    if (nodes_) return static_cast<std::size_t>(*nodes_) > known;
    int ranks = 0;
    for (const auto& [host, staging] : by_host_) ranks += staging.ranks;
    return ranks_ > ranks;
  }

  fs::path folder_;
  std::optional<int> nodes_;
  std::optional<int> ranks_;
  std::string own_host_;
  std::map<std::string, recording::NodeStaging> by_host_;  ///< As the names of its files spell it.
  std::vector<std::string> recordings_;
  bool are_complete_ = false;
};

fs::path claim_file(const fs::path& folder, const std::string& action) {
  return folder / "plugins" / ('.' + action);
}

bool is_claimed(const fs::path& folder, const std::string& action) {
  return ::access(claim_file(folder, action).c_str(), F_OK) == 0;
}

/// False if another node has been here first. Parallel file systems may lack locks, but O_EXCL
/// works on them.
bool claim(const fs::path& folder, const std::string& action) {
  std::error_code unwritable;
  fs::create_directories(folder / "plugins", unwritable);
  return Descriptor::open(claim_file(folder, action), O_WRONLY | O_CREAT | O_EXCL) ||
         errno != EEXIST;
}

Nanos timeout_for(StagingState state, const PluginSet& plugins, const PostProcessor& node) {
  if (state == StagingState::done || (node.must_end_soon && node.has_peers)) return 0s;
  const Nanos limit = plugins.gather_timeout > 0s ? plugins.gather_timeout : Nanos::max();
  return state == StagingState::staging ? limit : std::min(limit, running_timeout);
}

/// True if another node is still to come, and will then take over.
bool await_nodes(StagedNodes& nodes, const PluginSet& plugins, const PostProcessor& node,
                 const std::function<bool()>& is_left_to_leader) {
  const Instant start = BootClock::now();
  for (Nanos pause = 5ms;; pause = std::min<Nanos>(2 * pause, 250ms)) {
    if (is_left_to_leader()) return true;
    const StagingState state = nodes.refresh();
    const bool gives_up = BootClock::now() - start >= timeout_for(state, plugins, node);
    if (!gives_up && !await_readable(node.cancel, after(pause))) continue;
    return node.has_peers &&
           (state == StagingState::running || (node.must_end_soon && state != StagingState::done));
  }
}

Conclusion conclude(const PluginSet& plugins, const fs::path& folder, const StagedNodes& nodes,
                    bool is_final, int cancel) {
  Conclusion conclusion;
  recording::PluginResults& results = conclusion.results;
  try {
    // For a result that will be replaced, the nodes that go on are not worth a long analysis.
    const analysis::RunSummary run =
        analysis::load_runs({folder}, {.analyse_until = is_final ? Deadline::max() : after(1s)});
    const JobIdentity job = identity_of(run);
    results.data = post_process(plugins, job, run, nodes.stagings(), cancel);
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
                                       const recording::RunInfo& run, const PostProcessor& node) {
  // Results that are there already were made without this node.
  const bool is_late = ::access(recording::plugin_results_path(folder).c_str(), F_OK) == 0;
  const bool is_asked = node.leads || (is_late && node.has_peers);
  if (!is_asked && !node.stands_in) return std::nullopt;
  if (node.leads) claim(folder, "leader");
  const auto is_left_to_leader = [&] { return !is_asked && is_claimed(folder, "leader"); };
  StagedNodes nodes(folder, run, node);
  std::optional<Conclusion> conclusion;
  for (;;) {
    const bool is_final = !await_nodes(nodes, plugins, node, is_left_to_leader);
    const std::string seen = nodes.digest();
    if (!is_asked && !conclusion && (!is_final || nodes.are_complete())) return conclusion;
    if (!is_final && (is_late || conclusion)) return conclusion;
    if (!claim(folder, seen + (is_final ? "" : "-so-far"))) return conclusion;
    conclusion = conclude(plugins, folder, nodes, is_final, node.cancel);
    // A node that staged meanwhile found no results yet, and has left it to us.
    nodes.refresh();
    if (nodes.digest() == seen || await_readable(node.cancel, after(0s))) return conclusion;
  }
}

}  // namespace jobwatt::run
