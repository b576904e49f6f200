#include "run/launch/watch_protocol.hpp"

#include <unistd.h>

#include <array>

namespace jobwatt::run {

std::optional<std::string> LineReader::next(Deadline deadline) {
  while (pending_.find('\n') == std::string::npos) {
    if (has_ended() || !await_readable(fd_, deadline)) return std::nullopt;
    std::array<char, 4096> chunk;
    const ssize_t count = ::read(fd_, chunk.data(), chunk.size());
    if (count <= 0) {
      fd_ = -1;
      return std::nullopt;
    }
    pending_.append(chunk.data(), count);
  }
  std::string line = pending_.substr(0, pending_.find('\n'));
  pending_.erase(0, line.size() + 1);
  return line;
}

}  // namespace jobwatt::run
