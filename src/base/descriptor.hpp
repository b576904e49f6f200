#pragma once

#include <fcntl.h>

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/clock.hpp"

namespace jobwatt {

/// Owns a file descriptor. An empty one is false.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  /// Opens with O_CLOEXEC. On failure the result is empty and errno says why.
  static Descriptor open(const std::filesystem::path& path, int flags = O_RDONLY, int mode = 0666);

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  /// Leaves errno as it was.
  void close();

 private:
  int fd_ = -1;
};

/// Two connected Unix sockets of this type, or empty ones with errno. They are above the standard
/// streams, which a helper process replaces.
std::pair<Descriptor, Descriptor> socket_pair(int type);
/// The same for a pipe, with its reading end first.
std::pair<Descriptor, Descriptor> open_pipe();

/// Writes until done or failed, and returns the bytes written; errno explains a short count.
std::size_t write_all(int fd, std::string_view bytes);

/// False if the deadline passed with nothing to read. The end of the stream counts as readable.
bool await_readable(int fd, Deadline deadline);

/// For a freshly forked helper: puts /dev/null on 0, 1 and 2 and closes all else but `kept`.
/// Launchers wait for every process that holds one of their pipes.
void drop_descriptors_except(std::initializer_list<int> kept);

class LineReader {
 public:
  explicit LineReader(int fd) : fd_(fd) {}

  /// Nothing if the deadline passed or the stream has ended.
  std::optional<std::string> next(Deadline deadline);
  bool has_ended() const { return fd_ < 0; }
  /// -1 once it has ended, which poll() passes over.
  int fd() const { return fd_; }

 private:
  int fd_;
  std::string pending_;
};

}  // namespace jobwatt
