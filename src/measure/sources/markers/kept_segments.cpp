#include "measure/sources/markers/kept_segments.hpp"

#include <sys/resource.h>

#include "markers/shm/handover.hpp"
#include "markers/shm/received_memory.hpp"

namespace jobwatt {

void KeptSegments::keep(MarkerSegment segment) {
  std::erase_if(segments_,
                [](const MarkerSegment& each) { return channel::is_abandoned(each.memory); });
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  if (!segment.memory || segments_.size() >= files.rlim_cur / 2) return;
  segments_.push_back(std::move(segment));
}

void KeptSegments::forget(const std::string& stay) {
  std::erase_if(segments_, [&](const MarkerSegment& each) { return each.owner.stay == stay; });
}

void KeptSegments::hand_over(const std::string& stay, const std::string& address) {
  const auto sampler = channel::Destination::parse((stay + ',' + address).c_str());
  for (const auto& [owner, memory] : segments_) {
    if (owner.stay != stay || channel::is_abandoned(memory)) continue;
    sampler.send(channel::MessageKind::resumed_segment, owner.pid, owner.variables, memory.get());
  }
  forget(stay);
}

}  // namespace jobwatt
