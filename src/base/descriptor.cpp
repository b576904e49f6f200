#include "base/descriptor.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/process.hpp"

namespace jobwatt {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  if (this != &other) {
    close();
    fd_ = std::exchange(other.fd_, -1);
  }
  return *this;
}

Descriptor Descriptor::open(const std::filesystem::path& path, int flags, int mode) {
  return Descriptor(::open(path.c_str(), flags | O_CLOEXEC, mode));
}

void Descriptor::close() {
  if (fd_ < 0) return;
  const int earlier = errno;
  ::close(std::exchange(fd_, -1));
  errno = earlier;
}

namespace {

std::pair<Descriptor, Descriptor> above_standard_streams(const std::array<int, 2>& ends) {
  const auto moved = [](int fd) {
    Descriptor end(fd);
    return fd > STDERR_FILENO ? std::move(end)
                              : Descriptor(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  };
  return {moved(ends[0]), moved(ends[1])};
}

}  // namespace

std::pair<Descriptor, Descriptor> socket_pair(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) return {};
  return above_standard_streams(ends);
}

std::pair<Descriptor, Descriptor> open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  return above_standard_streams(ends);
}

std::size_t write_all(int fd, std::string_view bytes) {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = ::write(fd, bytes.data() + done, bytes.size() - done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) break;
    done += count;
  }
  return done;
}

bool await_readable(int fd, Deadline deadline) {
  pollfd watched{.fd = fd, .events = POLLIN};
  for (;;) {
    const int ready = ::poll(&watched, 1, milliseconds_until(deadline));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

void drop_descriptors_except(std::initializer_list<int> kept) {
  const auto is_kept = [&](int fd) { return std::ranges::find(kept, fd) != kept.end(); };
  for (const int fd : open_descriptors()) {
    if (fd > STDERR_FILENO && !is_kept(fd)) ::close(fd);
  }
  const Descriptor null = Descriptor::open("/dev/null", O_RDWR);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (!is_kept(fd)) ::dup2(null.get(), fd);
  }
}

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

}  // namespace jobwatt
