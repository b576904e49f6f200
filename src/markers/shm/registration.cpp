#include "markers/shm/registration.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/descriptor_passing.hpp"

// This file is also part of libjobwatt, and so may call nothing but libc.

namespace jobwatt::markers {
namespace {

/// Anyone can take the name of a socket once its sampler has gone.
bool peer_is_this_user(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return false;
  if (peer.uid != ::geteuid()) errno = EPERM;
  return peer.uid == ::geteuid();
}

/// 0 if it cannot be told.
pid_t parent_of(pid_t pid) {
  std::array<char, 256> text{};
  std::snprintf(text.data(), text.size(), "/proc/%d/stat", pid);
  const int fd = ::open(text.data(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return 0;
  text.fill('\0');
  const bool is_read = ::read(fd, text.data(), text.size() - 5) > 0;
  ::close(fd);
  // The line begins "PID (NAME) STATE PARENT".
  const char* name_end = is_read ? std::strrchr(text.data(), ')') : nullptr;
  return name_end ? static_cast<pid_t>(std::strtol(name_end + 4, nullptr, 10)) : 0;
}

Destination probe_session(const char* slurm_job, pid_t shell) {
  const Destination session{.address = SocketAddress::of(session_address(slurm_job, shell).data())};
  return session.send(MessageKind::probe, 0, "") ? session : Destination();
}

}  // namespace

std::uint64_t own_pid_namespace() {
  struct stat space{};
  return ::stat("/proc/self/ns/pid", &space) == 0 ? space.st_ino : 0;
}

std::array<char, 96> session_address(const char* slurm_job, pid_t shell) {
  std::array<char, 96> name{};
  if (slurm_job) {
    std::snprintf(name.data(), name.size(), "@jw-start-%u-job-%.32s", ::geteuid(), slurm_job);
  } else {
    std::snprintf(name.data(), name.size(), "@jw-start-%u-%" PRIu64 "-%d", ::geteuid(),
                  own_pid_namespace(), shell);
  }
  return name;
}

Destination Destination::find() {
  if (::getauxval(AT_SECURE) != 0) return {};
  if (const char* value = ::secure_getenv(address_variable)) return parse(value);
  if (const char* slurm_job = ::secure_getenv("SLURM_JOB_ID")) return probe_session(slurm_job, 0);
  constexpr int most_ancestors = 64;
  pid_t pid = ::getpid();
  for (int step = 0; step < most_ancestors && pid > 0; ++step, pid = parent_of(pid)) {
    if (const Destination session = probe_session(nullptr, pid)) return session;
  }
  // A program that was left in the background has lost its ancestors, but not its group.
  for (const pid_t leader : {::getpgrp(), ::getsid(0)}) {
    if (const Destination session = probe_session(nullptr, leader)) return session;
  }
  return {};
}

SocketAddress SocketAddress::of(std::string_view text) {
  SocketAddress address;
  if (text.empty() || text.size() >= sizeof address.name.sun_path) return address;
  address.name.sun_family = AF_UNIX;
  std::memcpy(address.name.sun_path, text.data(), text.size());
  if (text.front() == '@') address.name.sun_path[0] = '\0';
  address.length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + text.size());
  return address;
}

Destination Destination::parse(const char* value) {
  Destination destination;
  const char* comma = value ? std::strchr(value, ',') : nullptr;
  if (comma == nullptr || comma - value > std::ssize(destination.execution)) return destination;
  std::memcpy(destination.execution.data(), value, comma - value);
  destination.address = SocketAddress::of(comma + 1);
  return destination;
}

Destination Destination::followed_by(std::string_view suffix) const {
  const std::size_t used = address.length - offsetof(sockaddr_un, sun_path);
  if (address.length == 0 || used + suffix.size() >= sizeof address.name.sun_path) return {};
  Destination longer = *this;
  std::memcpy(&longer.address.name.sun_path[used], suffix.data(), suffix.size());
  longer.address.length += static_cast<socklen_t>(suffix.size());
  return longer;
}

bool Destination::send(MessageKind kind, std::int32_t detail, std::string_view text, int fd) const {
  const int socket = ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (socket < 0) return false;
  MessageHead head{magic, kind, detail, pid_namespace, monotonic_ns(), execution};
  std::array parts{iovec{&head, sizeof head},
                   iovec{const_cast<char*>(text.data()), std::min(text.size(), max_message_text)}};
  const bool sent = ::connect(socket, address.get(), address.length) == 0 &&
                    peer_is_this_user(socket) && send_parts(socket, parts, fd);
  const int failure = errno;
  ::close(socket);
  errno = failure;
  return sent;
}

}  // namespace jobwatt::markers
