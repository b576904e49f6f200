#include "markers/lib/attach.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "markers/lib/host.hpp"
#include "markers/lib/session.hpp"
#include "markers/shm/kept_descriptors.h"

namespace jobwatt::markers::lib {
namespace {

struct AttachedSampler {
  Destination destination;
  std::atomic<bool> in_use;
  std::atomic<bool> lacks_segment;  ///< Whoever clears it sends the segment, so that only one does.
};

constinit std::array<AttachedSampler, JOBWATT_MOST_ATTACHED> attached{};
constinit std::atomic<bool> keeps_descriptor;
constinit std::atomic<int> kept_descriptor = -1;
ino_t kept_inode;

/// The program may have closed it, and opened something else under its number.
int kept_segment() {
  const int fd = kept_descriptor;
  struct stat file{};
  return fd >= 0 && ::fstat(fd, &file) == 0 && file.st_ino == kept_inode ? fd : -1;
}

}  // namespace

bool send_to_attached(int fd) {
  const int failure = errno;
  if (struct stat file{}; keeps_descriptor && ::fstat(fd, &file) == 0) {
    kept_inode = file.st_ino;
    kept_descriptor = ::fcntl(fd, F_DUPFD_CLOEXEC, JOBWATT_FIRST_KEPT_DESCRIPTOR);
  }
  bool is_wanted = false;
  for (AttachedSampler& each : attached) {
    is_wanted |= each.in_use;
    if (!each.lacks_segment.exchange(false)) continue;
    fd >= 0 ? hand_over(each.destination, fd)
            : each.destination.send(MessageKind::no_segment, failure, "");
  }
  return is_wanted;
}

void reattach_in_child() {
  if (const int fd = kept_segment(); fd >= 0) ::close(fd);
  kept_descriptor = -1;
  for (AttachedSampler& each : attached) each.lacks_segment = each.in_use.load();
}

}  // namespace jobwatt::markers::lib

using namespace jobwatt::markers;

void jobwatt_allow_attaching() { lib::keeps_descriptor = true; }

int jobwatt_attach(const char* sampler, int* has_marked) {
  auto* place =
      std::ranges::find_if(lib::attached, [](auto& each) { return !each.in_use.exchange(true); });
  if (place == lib::attached.end()) return -1;
  const auto handle = static_cast<int>(place - lib::attached.begin());
  place->destination = Destination::parse(sampler);
  place->lacks_segment = true;
  *has_marked = lib::has_segment() && place->lacks_segment.exchange(false) ? 1 : 0;
  const int fd = lib::kept_segment();
  if ((*has_marked == 0 ||
       (fd >= 0 && lib::hand_over(place->destination, fd, MessageKind::attached_segment))) &&
      lib::activate()) {
    return handle;
  }
  jobwatt_detach(handle);
  return -1;
}

void jobwatt_detach(int handle) {
  lib::attached[handle].lacks_segment = false;
  lib::attached[handle].in_use = false;
  // Once a thread has marked, every marker must be seen, or its stack of regions would be wrong.
  if (!lib::sampler && !lib::has_segment() &&
      std::ranges::none_of(lib::attached, &lib::AttachedSampler::in_use)) {
    lib::deactivate();
  }
}
