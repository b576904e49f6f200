#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/node_summary.hpp"
#include "analysis/statistics.hpp"
#include "base/files.hpp"
#include "recording/plugin_files.hpp"

namespace jobwatt::analysis {

struct Warning {
  std::string code;
  std::string host;  ///< Empty if it concerns the whole run.
  std::string message;
};

struct Imbalance {
  double above_mean = 0;              ///< The highest node's energy over the mean, less one.
  std::vector<std::string> outliers;  ///< The furthest from the median first.
};

/// What Slurm counted on the run's nodes while the job was on them, whoever used them.
struct SlurmFigure {
  std::string plugin;
  Energy energy;
  bool is_counted = false;  ///< It is in the total of some node.
};

/// One run, or several added up.
struct RunSummary {
  std::vector<fs::path> folders;
  std::vector<std::string> ids;
  recording::Header header;  ///< Of one recording, for what they all repeat.
  Tags tags;                 ///< Of a sum, those that all its runs have alike.
  State state = State::interrupted;
  std::optional<int> exit_code;
  std::optional<int> signal;
  std::optional<WallTime> started;
  double duration_s = 0;

  Energy energy;
  Energy share;
  std::string share_rule;
  Split split;
  std::optional<SlurmFigure> slurm;       ///< Only of a single run.
  std::optional<double> peak_node_watts;  ///< Nodes share no clock, so their peaks are not added.
  std::vector<RoundSummary> rounds;
  std::size_t launches = 1;   ///< Commands that were started under its id, one after the other.
  double between_runs_s = 0;  ///< In a sum: the time between the runs of one job, which it lacks.
  std::optional<Imbalance> imbalance;
  int gpus_read = 0;
  std::optional<int> gpus_allocated;
  std::optional<recording::Usage> usage;  ///< Its memory is the highest node's.

  MarkSummary marks;
  ProfileSummary profile;
  std::vector<recording::PluginResult> plugins;

  std::vector<NodeSummary> nodes;
  int missing_nodes = 0;
  std::vector<std::string> other_attempts;  ///< Runs of the same job before or after a requeue.
  std::vector<Warning> warnings;
  /// Each run of a sum, or each step of a site's job, by itself. Only `add_parts` fills it.
  std::vector<std::shared_ptr<const RunSummary>> parts;

  std::string id() const;
  std::optional<double> mean_watts() const;
  /// Work for each joule of the job's share; nothing if that is unknown or too small to resolve.
  std::optional<double> per_joule(double work) const;
  /// Whether it ended by itself, with status 0.
  bool succeeded() const {
    return state == State::finished && !signal && exit_code.value_or(0) == 0;
  }
  /// Whether a rank that succeeds after failing has made up for it.
  bool restarts_ranks() const { return header.run.launcher == "torchrun"; }
};

/// One rank over all its rounds and restarts.
struct RankSummary {
  int rank = 0;
  const NodeSummary* node = nullptr;
  std::optional<int> exit_code;
  std::optional<int> signal;
  double duration_s = 0;
  std::optional<recording::Usage> usage;
};

/// By launch and rank. A command that no launcher started is rank 0.
std::vector<RankSummary> ranks_of(const RunSummary& run);

/// Nothing for fewer than two rounds, and no joules if one of them has none.
struct RoundSpreads {
  std::optional<Spread> seconds;
  std::optional<Spread> joules;
};

RoundSpreads spreads_of(const std::vector<RoundSummary>& rounds,
                        Energy RoundSummary::* figure = &RoundSummary::share);

/// Fills in every total from `run.nodes`.
void add_up_nodes(RunSummary& run);

}  // namespace jobwatt::analysis
