#include "measure/sampler/socket_name.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <thread>

#include <fmt/format.h>

#include "base/ids.hpp"

namespace jobwatt::measure {

// Messages have the layout of one release, so releases do not meet.
SocketName::SocketName(std::string_view purpose, fs::path folder)
    : name_(fmt::format("jobwatt-{}-{}", geteuid(),
                        digest_hex(fmt::format("{} {}", version(), purpose), 16))),
      folder_(std::move(folder)) {}

template <class Action>
Descriptor SocketName::with_socket(Action action) const {
  std::string path = '\0' + name_;
  Descriptor folder;
  if (!folder_.empty()) {
    // Through a descriptor, since the folder's own name may not fit in an address.
    folder = Descriptor::open(folder_, O_PATH | O_DIRECTORY);
    if (!folder) return {};
    path = fmt::format("/proc/self/fd/{}/{}", folder.get(), name_);
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = path.copy(address.sun_path, sizeof address.sun_path - 1);
  Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length);
  if (socket && !action(socket.get(), reinterpret_cast<sockaddr*>(&address), size)) socket.close();
  return socket;
}

SamplerConnection SocketName::connect() const {
  return SamplerConnection(with_socket([](int fd, const sockaddr* address, socklen_t size) {
    return ::connect(fd, address, size) == 0;
  }));
}

Descriptor SocketName::listen() const {
  return with_socket([](int fd, const sockaddr* address, socklen_t size) {
    return ::bind(fd, address, size) == 0 && ::listen(fd, SOMAXCONN) == 0;
  });
}

SocketName::Election SocketName::elect() const {
  // The name can be taken by a winner that is not listening yet, or by the file of a dead one.
  constexpr int attempts = 100;
  for (int attempt = 1; attempt <= attempts; ++attempt) {
    if (SamplerConnection winner = connect(); winner.is_open()) {
      return winner.peer_is_same_user() ? Election{std::move(winner)} : Election{};
    }
    if (attempt == attempts / 2 && errno == ECONNREFUSED) clear();
    if (Descriptor listener = listen()) return {.listener = std::move(listener)};
    if (errno != EADDRINUSE) return {.problem = errno};
    std::this_thread::sleep_for(2ms);
  }
  return {};
}

void SocketName::clear() const {
  if (!folder_.empty()) ::unlink((folder_ / name_).c_str());
}

SamplerConnection accept_own(const Descriptor& listener) {
  for (;;) {
    SamplerConnection peer(Descriptor(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)));
    if (!peer.is_open() || peer.peer_is_same_user()) return peer;
  }
}

}  // namespace jobwatt::measure
