#pragma once

#include <map>
#include <string>
#include <vector>

#include "recording/header.hpp"
#include "recording/plugin_files.hpp"

namespace jobwatt::run {

/// Which nodes of a run have staged, as far as its folder tells.
class StagedNodes {
 public:
  enum class StagingState {
    settled,  ///< All have staged that ever will.
    absent,   ///< Nothing at all has come from some.
    running,  ///< The job goes on somewhere.
    staging,  ///< The job has ended on a node, whose plugins are at work.
  };

  /// Its own host is never waited for: it has staged, or is a login node.
  StagedNodes(fs::path folder, const recording::RunInfo& run, std::string_view own_host);

  /// Takes one that may not have reached the folder.
  void add(const recording::NodeStaging& staging);
  /// From one listing of the folder.
  StagingState look();
  /// Whether, at the last look, every node had staged.
  bool are_complete() const { return are_complete_; }

  /// In the order of their hosts' names.
  std::vector<recording::NodeStaging> stagings() const;
  /// The same for all who have seen the same recordings and stagings.
  std::string digest() const;

 private:
  bool lacks_unknown_nodes(std::size_t known) const;

  fs::path folder_;
  std::optional<int> nodes_;
  std::optional<int> ranks_;
  std::string own_host_;
  std::map<std::string, recording::NodeStaging> by_host_;  ///< As the names of its files spell it.
  std::vector<std::string> recordings_;
  bool are_complete_ = false;
};

}  // namespace jobwatt::run
