#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/files.hpp"

// Unix packet sockets that have a name in a folder, whose permissions then guard them, or an
// abstract name, which starts with NUL. None blocks. On failure a descriptor is empty and errno
// says why.

namespace jobwatt {

Descriptor connect_to(const fs::path& path);
/// Fails if the name is taken.
Descriptor bind_to(const fs::path& path);
/// Replaces any socket of that name.
Descriptor listen_at(const fs::path& path, int mode);
Descriptor accept_from(const Descriptor& listener);

/// A connected pair without a name. Throws Error.
std::pair<Descriptor, Descriptor> packet_pair();

std::optional<ucred> peer_of(int socket);

/// Keeps the first descriptor of a received message, and closes any others.
Descriptor take_descriptor(msghdr& message);

/// `attached` is a descriptor to send along, or -1.
bool send_packet(const Descriptor& socket, std::string_view bytes, int attached = -1);
/// Nothing if the deadline passed or the peer is gone; the latter also closes `socket`. A
/// descriptor that came along is put in `attached`, or closed.
std::optional<std::string> receive_packet(Descriptor& socket, Deadline deadline,
                                          Descriptor* attached = nullptr);

}  // namespace jobwatt
