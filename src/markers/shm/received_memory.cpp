#include "markers/shm/received_memory.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include <string>

#include "base/error.hpp"

namespace jobwatt::markers {

ReceivedMemory::ReceivedMemory(const Descriptor& memory, std::size_t bytes, bool writable)
    : pages_(nullptr, {bytes}) {
  const int seals = ::fcntl(memory.get(), F_GET_SEALS);
  struct stat status{};
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || ::fstat(memory.get(), &status) != 0 ||
      std::cmp_not_equal(status.st_size, bytes)) {
    throw Error("it did not send sealed memory of the right size");
  }
  // The descriptor that came shares the process's lock, so it would keep that alive.
  const std::string path = "/proc/self/fd/" + std::to_string(memory.get());
  file_ = Descriptor::open(path, (writable ? O_RDWR : O_RDONLY) | O_NONBLOCK);
  if (!file_) throw Error(cannot("open its memory as", path));
  pages_.reset(map_pages(bytes, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, file_.get()));
  if (!pages_) throw Error("the sampler cannot map its memory: " + errno_text());
}

Descriptor ReceivedMemory::share() const {
  return Descriptor(::fcntl(file_.get(), F_DUPFD_CLOEXEC, 0));
}

bool is_abandoned(const Descriptor& memory) {
  return ::flock(memory.get(), LOCK_SH | LOCK_NB) == 0;
}

}  // namespace jobwatt::markers
