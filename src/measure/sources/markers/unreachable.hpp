#pragma once

#include <sys/types.h>

#include <future>
#include <optional>
#include <set>
#include <string>

#include "base/clock.hpp"

namespace jobwatt::measure {

/// The library stays silent when it cannot reach the sampler, as it must outside a run. So this
/// looks among the job's processes for one that has it loaded and is cut off from the socket.
/// Reading another process's files in /proc can block, so it does that on a thread, ever more
/// rarely.
class UnreachableSearch {
 public:
  bool is_due(Instant now) const { return now >= next_ && !finding_.valid(); }
  /// The first searches come in quick succession, so that a short job is not missed.
  bool is_past_first_searches(Instant now) const { return now - created_ > 3s; }
  /// `listener_failure` says why nothing listens at `address`, if that is so.
  void start(Instant now, std::set<pid_t> wrappers, std::string address,
             std::string listener_failure);
  /// Says, only once, which process cannot reach the sampler and why.
  std::optional<std::string> take_finding();

 private:
  Instant created_ = BootClock::now();
  Instant next_ = created_ + 90ms;
  std::future<std::optional<std::string>> finding_;
};

}  // namespace jobwatt::measure
