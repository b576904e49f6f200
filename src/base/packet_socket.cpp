#include "base/packet_socket.hpp"

#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>

#include <fmt/format.h>

#include "base/descriptor_passing.hpp"
#include "base/error.hpp"

namespace jobwatt {
namespace {

using SocketAction = int (*)(int, const sockaddr*, socklen_t);

Descriptor open_socket(SocketAction action, const fs::path& path) {
  std::string name = path;
  Descriptor folder;
  if (!name.starts_with('\0')) {
    // Through a descriptor, since the folder's own name may not fit in an address.
    folder = Descriptor::open(path.parent_path(), O_PATH | O_DIRECTORY);
    if (!folder) return {};
    name = fmt::format("/proc/self/fd/{}/{}", folder.get(), path.filename().native());
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = name.copy(address.sun_path, sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length);
  Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (socket && action(socket.get(), reinterpret_cast<sockaddr*>(&address), size) != 0)
    socket.close();
  return socket;
}

}  // namespace

Descriptor connect_to(const fs::path& path) { return open_socket(::connect, path); }

Descriptor bind_to(const fs::path& path) { return open_socket(::bind, path); }

Descriptor listen_at(const fs::path& path, int mode) {
  ::unlink(path.c_str());
  Descriptor socket = bind_to(path);
  if (socket && (::chmod(path.c_str(), mode) != 0 || ::listen(socket.get(), SOMAXCONN) != 0)) {
    socket.close();
  }
  return socket;
}

Descriptor accept_from(const Descriptor& listener) {
  return Descriptor(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
}

std::pair<Descriptor, Descriptor> packet_pair() {
  auto ends = socket_pair(SOCK_SEQPACKET);
  if (!ends.first) throw Error(cannot("make", "a socket"));
  return ends;
}

std::optional<ucred> peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer;
}

Descriptor take_descriptor(msghdr& message) {
  Descriptor first;
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (std::size_t at = 0; CMSG_LEN(at + sizeof(int)) <= part->cmsg_len; at += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(part) + at, sizeof fd);
      Descriptor received(fd);
      if (!first) first = std::move(received);
    }
  }
  return first;
}

bool send_packet(const Descriptor& socket, std::string_view bytes, int attached) {
  iovec part{const_cast<char*>(bytes.data()), bytes.size()};  // sendmsg only reads it
  return send_parts(socket.get(), {&part, 1}, attached);
}

std::optional<std::string> receive_packet(Descriptor& socket, Deadline deadline,
                                          Descriptor* attached) {
  if (!socket || !await_readable(socket.get(), deadline)) return std::nullopt;
  const auto next_size = [&] {
    return recv(socket.get(), nullptr, 0, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
  };
  ssize_t size = next_size();
  // A peer that died with messages unread is reported ahead of the last ones that it sent.
  if (size < 0 && errno == ECONNRESET) size = next_size();
  std::string bytes(std::max<ssize_t>(size, 0), '\0');
  iovec part{bytes.data(), bytes.size()};
  msghdr message{};
  message.msg_iov = &part;
  message.msg_iovlen = 1;
  DescriptorSpace space;
  if (attached) space.lend_to(message);
  if (size > 0 && recvmsg(socket.get(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) == size) {
    if (attached) *attached = take_descriptor(message);
    return bytes;
  }
  socket.close();
  return std::nullopt;
}

}  // namespace jobwatt
