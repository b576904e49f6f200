#include "analysis/profile/call_tree.hpp"

namespace jobwatt::analysis {

std::uint32_t CallTree::function(const recording::Function& function) {
  const auto [entry, is_new] = function_numbers_.try_emplace(function, functions_.size());
  if (is_new) functions_.push_back(function);
  return entry->second;
}

std::uint32_t CallTree::child(std::uint32_t parent, std::uint32_t function) {
  const auto [entry, is_new] = children_.try_emplace({parent, function}, nodes_.size());
  if (is_new) nodes_.push_back({parent, function});
  return entry->second;
}

void CallTree::add(const CallTree& other) {
  std::vector<std::uint32_t> functions(other.functions_.size());
  for (std::size_t i = 1; i < functions.size(); ++i) functions[i] = function(other.functions_[i]);
  std::vector<std::uint32_t> places(other.nodes_.size());
  for (std::size_t i = 1; i < places.size(); ++i) {
    const Node& node = other.nodes_[i];
    places[i] = child(places[node.parent], functions[node.function]);
    add(places[i], node.own);
  }
}

std::vector<CpuUse> CallTree::inclusive() const {
  std::vector<CpuUse> sums(nodes_.size());
  for (std::size_t i = nodes_.size() - 1; i > 0; --i)
    sums[nodes_[i].parent] += sums[i] += nodes_[i].own;
  return sums;
}

std::vector<std::uint32_t> CallTree::path_of(std::uint32_t node) const {
  std::vector<std::uint32_t> path;
  for (; node != 0; node = nodes_[node].parent) path.push_back(node);
  return path;
}

void CallTrees::add(const CallTrees& more) {
  all.add(more.all);
  for (const auto& [rank, tree] : more.by_rank) by_rank[rank].add(tree);
}

}  // namespace jobwatt::analysis
