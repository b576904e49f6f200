#include "recording/tail.hpp"

#include <unistd.h>

#include <array>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace jobwatt::recording {

void RecordingTail::skip_to_last(std::uint64_t bytes) {
  std::error_code absent;
  const std::uint64_t length = fs::file_size(path_, absent);
  if (!absent && length > bytes) offset_ = length - bytes;
}

void RecordingTail::advance() {
  // NFS shows what another node has appended only to those who open the file anew.
  const Descriptor file = Descriptor::open(path_, O_RDONLY | O_NONBLOCK);
  if (!file && errno == ENOENT && offset_ == 0) return;
  if (!file) throw Error(cannot("read", path_));
  std::array<char, 1U << 16> chunk;
  for (;;) {
    const ssize_t count =
        ::pread(file.get(), chunk.data(), chunk.size(), static_cast<off_t>(offset_));
    if (count < 0) throw Error(cannot("read", path_));
    if (count == 0) return;
    offset_ += count;
    reader_.feed({chunk.data(), static_cast<std::size_t>(count)});
  }
}

}  // namespace jobwatt::recording
