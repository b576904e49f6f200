#pragma once

#include "base/descriptor.hpp"
#include "channel/mapping.hpp"

namespace jobwatt::channel {

/// A job's memory, mapped so that nothing the job does can make a read of it fault.
class ReceivedSegment {
 public:
  /// Throws Error unless the descriptor is sealed memory of the right size.
  explicit ReceivedSegment(const Descriptor& memory);

  const Segment& get() const { return *segment_; }

  /// True once the process has exited, been killed or called exec.
  bool abandoned() const;

 private:
  Descriptor file_;
  MappedSegment segment_;
};

}  // namespace jobwatt::channel
