#include "channel/received_segment.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include <string>

#include "base/error.hpp"

namespace jobwatt::channel {

ReceivedSegment::ReceivedSegment(const Descriptor& memory) {
  const int seals = ::fcntl(memory.get(), F_GET_SEALS);
  struct stat status{};
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || ::fstat(memory.get(), &status) != 0 ||
      status.st_size != sizeof(Segment)) {
    throw Error("it did not send sealed memory of the right size");
  }
  // The descriptor that came shares the process's lock, so it would keep that alive.
  const std::string path = "/proc/self/fd/" + std::to_string(memory.get());
  file_ = Descriptor::open(path, O_RDONLY | O_NONBLOCK);
  if (!file_) throw Error(cannot("open its memory as", path));
  segment_.reset(map_segment(PROT_READ, MAP_SHARED, file_.get()));
  if (!segment_) throw Error("the sampler cannot map its memory: " + errno_text());
}

bool ReceivedSegment::abandoned() const { return ::flock(file_.get(), LOCK_SH | LOCK_NB) == 0; }

}  // namespace jobwatt::channel
