#pragma once

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <span>

// libjobwatt uses this too, so it may call nothing but libc.

namespace jobwatt {

/// Room for one descriptor in a message on a Unix socket. It must outlive the message.
struct DescriptorSpace {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> bytes{};

  void lend_to(msghdr& message) {
    message.msg_control = bytes.data();
    message.msg_controllen = bytes.size();
  }
};

/// Sends one message without waiting. `attached` is a descriptor to send along, or -1.
inline bool send_parts(int socket, std::span<iovec> parts, int attached) {
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  DescriptorSpace space;
  if (attached >= 0) {
    space.lend_to(message);
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof attached);
    std::memcpy(CMSG_DATA(rights), &attached, sizeof attached);
  }
  return ::sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

}  // namespace jobwatt
