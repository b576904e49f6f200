#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "measure/sources/markers/kept_segments.hpp"
#include "measure/sources/source.hpp"
#include "recording/events.hpp"
#include "recording/header.hpp"

namespace jobwatt::measure {

/// Whose processes are the job of an execution.
enum class Target {
  descendants,  ///< The wrapper's.
  parent,       ///< The wrapper's parent, with its descendants.
  pid,          ///< Those at the execution's `pid`, which is not the wrapper.
  attached,     ///< The process at the execution's `pid`, already running, with its descendants.
  none,         ///< It stands for all that runs on the node.
};

/// What a sampler has to know of an execution, beyond what it records.
struct ExecutionOptions {
  Target target = Target::descendants;
  std::string counter_segment;      ///< Shared memory in which the job's runtime exports counters.
  std::string region;               ///< All of the execution is a region of this name.
  std::string enclosing;            ///< The key of the execution that started its wrapper.
  bool only_holds_markers = false;  ///< See SamplerLink::hold_markers.
};

/// Between a wrapper and its sampler.
namespace message {

/// An execution is about to begin, so the sampler should follow its processes and take a reading.
struct Prepare {
  recording::Execution execution;
  ExecutionOptions options;
  Environment gpu_variables;
  std::string gpu_view;
};
/// Take a reading outside the schedule, once the sensors are found. Its Ready has no execution.
struct ReadNow {};
struct Ready {
  std::string execution;
  recording::ProcessIdentity sampler;
  std::string recording;
};
struct Begin {
  recording::Execution execution;
};
struct End {
  recording::Execution execution;
  bool leaving = false;  ///< No other round follows.
};
struct Done {
  std::string execution;
  bool finished = false;       ///< The recording is closed and the sampler is exiting.
  std::string packed_summary;  ///< If storage failed, so that it cannot be read from there.
  std::string rescued_to;      ///< Where the recording is, if not where it began.
};
/// Comes with the memory of a process that marks, to be kept for the sampler's successor.
struct KeepSegment {
  SegmentOwner owner;
};
/// Asks for a write now. A reader that follows the recording recognises it by the anchor.
struct Flush {
  std::optional<recording::Anchor> anchor;
};

/// From `jobwatt tag` to the process that `jobwatt start` left, which answers Ready.
struct FindRecording {};

// Between a sampler and a relay, which reads the GPUs that the sampler may not open.

struct OfferRelay {
  std::string gpu_view;
};
struct RelayAnswer {
  bool accepted = false;
};
struct Discover {
  std::string source;
};
struct Read {
  std::string source;
};
struct Values {
  std::vector<std::int64_t> raw;
  std::string failure;
};

// From a wrapper to the process that runs its node's plugins, which answers Ready and Done.

struct StageBefore {};
struct StageAfter {
  bool leads = false;      ///< It waits for the results, to print them.
  bool stands_in = false;  ///< It replaces the leader if that one's node is lost.
  bool failed = false;     ///< Its launcher may be waiting to end the other ranks.
  std::string folder;      ///< Where the node's recording has ended up.
};

}  // namespace message

/// A Notice from a wrapper is recorded; one from the sampler is for the user at once.
using SamplerMessage =
    std::variant<message::Prepare, message::Ready, message::Begin, message::End, message::Done,
                 recording::Notice, message::OfferRelay, message::RelayAnswer, message::Discover,
                 SourceCatalog, message::Read, message::Values, message::Flush,
                 message::StageBefore, message::StageAfter, message::KeepSegment, message::ReadNow,
                 message::FindRecording>;

/// One end of a packet socket. It never blocks beyond a deadline.
class SamplerConnection {
 public:
  SamplerConnection() = default;
  explicit SamplerConnection(Descriptor socket) : socket_(std::move(socket)) {}

  /// Two ends of a new one. Throws Error.
  static std::pair<SamplerConnection, SamplerConnection> pair();

  /// `attached` is a descriptor to send along, or -1.
  bool send(const SamplerMessage& message, int attached = -1) const;
  /// Nothing if the deadline passed or the peer is gone; the latter also closes this end.
  std::optional<SamplerMessage> receive(Deadline deadline, Descriptor* attached = nullptr);

  bool is_open() const { return static_cast<bool>(socket_); }
  int fd() const { return socket_.get(); }
  bool peer_is_same_user() const;
  /// As this process numbers it; 0 if it is outside our pid namespace.
  pid_t peer_pid() const;

 private:
  Descriptor socket_;
};

}  // namespace jobwatt::measure
