#pragma once

#include <map>
#include <unordered_map>

#include "recording/profile.hpp"

namespace jobwatt::measure {

/// Gives functions and stacks their numbers in a recording, and describes each once.
class StackNumbers {
 public:
  /// Past this many, a function is "(other)".
  explicit StackNumbers(std::size_t most_functions) : most_functions_(most_functions) {}

  std::uint32_t function(recording::Function function);
  /// Past the limit, it is "(other)" in the outermost place.
  std::uint32_t stack(std::uint32_t parent, std::uint32_t function);
  std::uint32_t program(std::string name) { return stack(0, function({std::move(name)})); }

  /// Moves into `profile` what has got a number since the last call.
  void describe_new(recording::Profile& profile);
  bool is_past_limit() const { return is_past_limit_; }

 private:
  std::uint32_t add_function(recording::Function function);
  std::uint32_t add_stack(recording::StackNode node);

  std::size_t most_functions_;
  std::map<recording::Function, std::uint32_t> functions_;
  std::unordered_map<std::uint64_t, std::uint32_t> stacks_;
  recording::Profile undescribed_;
  bool is_past_limit_ = false;
};

}  // namespace jobwatt::measure
