#pragma once

#include <sys/socket.h>

#include <array>
#include <cstring>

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

inline void attach_descriptor(msghdr& message, DescriptorSpace& space, int fd) {
  space.lend_to(message);
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof fd);
  std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
}

}  // namespace jobwatt
