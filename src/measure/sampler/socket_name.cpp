#include "measure/sampler/socket_name.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include <fmt/format.h>

#include "base/ids.hpp"
#include "base/packet_socket.hpp"

namespace jobwatt::measure {

SocketName::SocketName(std::string_view purpose, const fs::path& folder) {
  // The version is part of the name, because the layout of messages differs between releases.
  const std::string digest = digest_hex(fmt::format("{} {}", version(), purpose), 16);
  const std::string name = fmt::format("jobwatt-{}-{}", geteuid(), digest);
  path_ = folder.empty() ? fs::path('\0' + name) : folder / name;
}

SamplerConnection SocketName::connect() const { return SamplerConnection(connect_to(path_)); }

Descriptor SocketName::listen() const {
  Descriptor socket = bind_to(path_);
  if (socket && ::listen(socket.get(), SOMAXCONN) != 0) socket.close();
  return socket;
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
  if (path_.has_parent_path()) ::unlink(path_.c_str());
}

SamplerConnection accept_own(const Descriptor& listener) {
  for (;;) {
    SamplerConnection peer(accept_from(listener));
    if (!peer.is_open() || peer.peer_is_same_user()) return peer;
  }
}

}  // namespace jobwatt::measure
