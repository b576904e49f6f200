#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "recording/profile.hpp"

namespace jobwatt::analysis {

/// CPU time, and the part of the job's share that falls to it.
struct CpuUse {
  double cpu_s = 0;
  double joules = 0;

  CpuUse& operator+=(const CpuUse& more) {
    cpu_s += more.cpu_s;
    joules += more.joules;
    return *this;
  }
};

/// Call stacks by their names, so that those of several nodes can be added up. Node 0 is the root,
/// its children are programs, and a parent comes before its children.
class CallTree {
 public:
  struct Node {
    std::uint32_t parent = 0;
    std::uint32_t function = 0;
    CpuUse own;
  };

  std::uint32_t function(const recording::Function& function);
  std::uint32_t child(std::uint32_t parent, std::uint32_t function);
  void add(std::uint32_t node, const CpuUse& use) { nodes_[node].own += use; }
  void add(const CallTree& other);

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<recording::Function>& functions() const { return functions_; }
  const recording::Function& function_of(std::uint32_t node) const {
    return functions_[nodes_[node].function];
  }
  /// For each node, with all below it.
  std::vector<CpuUse> inclusive() const;
  /// From a node outwards, without the root.
  std::vector<std::uint32_t> path_of(std::uint32_t node) const;

 private:
  std::vector<Node> nodes_{1};
  std::vector<recording::Function> functions_{1};
  std::map<recording::Function, std::uint32_t> function_numbers_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> children_;
};

/// The stacks of a node or a run. They add up to the job's share.
struct CallTrees {
  CallTree all;
  std::map<int, CallTree> by_rank;

  void add(const CallTrees& more);
};

}  // namespace jobwatt::analysis
