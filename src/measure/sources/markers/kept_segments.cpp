#include "measure/sources/markers/kept_segments.hpp"

#include <sys/resource.h>

#include "markers/shm/received_memory.hpp"
#include "markers/shm/registration.hpp"

namespace jobwatt::measure {

void KeptSegments::keep(MarkerSegment segment) {
  std::erase_if(segments_,
                [](const MarkerSegment& each) { return markers::is_abandoned(each.memory); });
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  if (!segment.memory || segments_.size() >= files.rlim_cur / 2) return;
  segments_.push_back(std::move(segment));
}

void KeptSegments::forget(const std::string& execution) {
  std::erase_if(segments_,
                [&](const MarkerSegment& each) { return each.owner.execution == execution; });
}

void KeptSegments::hand_over(const std::string& execution, const std::string& address) {
  const auto sampler = markers::Destination::parse((execution + ',' + address).c_str());
  for (const auto& [owner, memory] : segments_) {
    if (owner.execution != execution || markers::is_abandoned(memory)) continue;
    sampler.send(markers::MessageKind::resumed_segment, owner.pid, owner.variables, memory.get());
  }
  forget(execution);
}

}  // namespace jobwatt::measure
