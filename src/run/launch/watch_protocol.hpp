#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"

namespace jobwatt::run {

/// The lines that pass between a wrapper and its agents on other nodes. srun copies its standard
/// input to every task and gathers their output, so nodes need no connection and no clock in
/// common.
namespace watch_line {
// To the agents. All but `begin` and `execution` are answered with `ok`, as is the start itself.
inline constexpr std::string_view secrets = "secrets";  ///< With those that the sensors need.
inline constexpr std::string_view stage = "stage";      ///< The plugins' first phase.
inline constexpr std::string_view prepare =
    "prepare";  ///< With the round, and "warmup" if it is one.
inline constexpr std::string_view begin = "begin";
inline constexpr std::string_view end = "end";
inline constexpr std::string_view finish = "finish";   ///< Ends the last round.
inline constexpr std::string_view execution = "stay";  ///< Repeated once an agent was signalled.
// From them.
inline constexpr std::string_view ok = "ok";
inline constexpr std::string_view signalled = "signalled";
}  // namespace watch_line

class LineReader {
 public:
  explicit LineReader(int fd) : fd_(fd) {}

  /// Nothing if the deadline passed or the stream has ended.
  std::optional<std::string> next(Deadline deadline);
  bool has_ended() const { return fd_ < 0; }
  /// -1 once it has ended, which poll() passes over.
  int fd() const { return fd_; }

 private:
  int fd_;
  std::string pending_;
};

}  // namespace jobwatt::run
