#include "measure/sources/job/stack_numbers.hpp"

#include <utility>

namespace jobwatt::measure {
namespace {

std::uint64_t key_of(recording::StackNode node) {
  return std::uint64_t{node.parent} << 32 | node.function;
}

}  // namespace

std::uint32_t StackNumbers::add_function(recording::Function function) {
  const auto [entry, is_new] = functions_.try_emplace(std::move(function), functions_.size() + 1);
  if (is_new) undescribed_.functions[entry->second] = entry->first;
  return entry->second;
}

std::uint32_t StackNumbers::add_stack(recording::StackNode node) {
  const auto [entry, is_new] = stacks_.try_emplace(key_of(node), stacks_.size() + 1);
  if (is_new) undescribed_.stacks[entry->second] = node;
  return entry->second;
}

std::uint32_t StackNumbers::function(recording::Function function) {
  function.name.resize(std::min(function.name.size(), recording::max_function_name_bytes));
  if (functions_.size() + 1 < most_functions_ || functions_.contains(function))
    return add_function(std::move(function));
  is_past_limit_ = true;
  return add_function({recording::profile_name::other});
}

std::uint32_t StackNumbers::stack(std::uint32_t parent, std::uint32_t function) {
  if (stacks_.size() + 1 < recording::max_stacks || stacks_.contains(key_of({parent, function})))
    return add_stack({parent, function});
  is_past_limit_ = true;
  return add_stack({0, add_function({recording::profile_name::other})});
}

void StackNumbers::describe_new(recording::Profile& profile) {
  profile.functions = std::exchange(undescribed_.functions, {});
  profile.stacks = std::exchange(undescribed_.stacks, {});
}

}  // namespace jobwatt::measure
