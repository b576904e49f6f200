#pragma once

#include <map>
#include <string>
#include <vector>

#include "measure/sampler/connection.hpp"
#include "measure/sampler/lanes.hpp"

namespace jobwatt {

/// The stays that a sampler is measuring. It records them, and has the lanes follow them.
class Roster {
 public:
  /// Tells wrappers apart.
  enum class Owner : std::uint64_t {};

  Roster(Lanes& lanes, Recorder& recorder) : lanes_(lanes), recorder_(recorder) {}

  /// `pid` is the wrapper's, as the sampler numbers it.
  Lanes::Errand prepare(const message::Prepare& request, Owner owner, pid_t pid);
  void begin(const Stay& stay);
  Lanes::Errand end(const Stay& stay);
  /// Ends every stay of a wrapper that has vanished.
  Lanes::Errand lose(Owner owner);

  /// Records which GPUs each stay may use, as far as they have been found.
  void assign_gpus();

 private:
  struct Member {
    message::Prepare request;
    Owner owner;
    bool followed = false;
    bool begun = false;
    GpuUse gpus;

    /// A watch that does not begin keeps a process's markers read from one round to the next.
    bool only_holds_markers() const { return request.stay.role == Role::watch && !begun; }
  };

  bool is_idle() const;
  bool is_enclosed(pid_t pid) const;
  void assign_gpus(Member& member);
  /// The wrapper's copy, with what only the sampler knows.
  static Stay completed(const Member& member, Stay stay);

  Lanes& lanes_;
  Recorder& recorder_;
  std::map<std::string, Member> members_;
};

}  // namespace jobwatt
