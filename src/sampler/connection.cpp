#include "sampler/connection.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/packing.hpp"

namespace jobwatt {
namespace message {
using jobwatt::serialize;  // NOLINT(misc-unused-using-decls): cereal finds it by its argument
}  // namespace message

namespace {

std::optional<ucred> peer_of(int fd) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer;
}

}  // namespace

std::pair<Connection, Connection> Connection::pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error(cannot("make", "a socket"));
  }
  return {Connection(Descriptor(ends[0])), Connection(Descriptor(ends[1]))};
}

bool Connection::send(const Message& message) const {
  const std::string bytes = pack(message);
  return ::send(fd(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

std::optional<Message> Connection::receive(Deadline deadline) {
  if (!is_open() || !await_readable(fd(), deadline)) return std::nullopt;
  const auto next_size = [&] {
    return recv(fd(), nullptr, 0, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
  };
  ssize_t size = next_size();
  // A peer that died with messages unread is reported ahead of the last ones that it sent.
  if (size < 0 && errno == ECONNRESET) size = next_size();
  std::string bytes(std::max<ssize_t>(size, 0), '\0');
  std::optional<Message> message;
  if (size > 0 && recv(fd(), bytes.data(), bytes.size(), MSG_DONTWAIT) == size) {
    message = unpack<Message>(bytes);
  }
  if (!message) socket_.close();
  return message;
}

bool Connection::peer_is_same_user() const {
  const auto peer = peer_of(fd());
  return peer && peer->uid == geteuid();
}

pid_t Connection::peer_pid() const { return peer_of(fd()).value_or(ucred{}).pid; }

}  // namespace jobwatt
