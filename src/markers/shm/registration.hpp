#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "markers/shm/layout.hpp"

// How a process reaches the sampler: it connects, sends one message and hangs up.

namespace jobwatt::markers {

/// Holds "EXECUTION,ADDRESS": the key of the wrapper's execution, and a socket's path or "@NAME".
inline constexpr const char* address_variable = "JOBWATT_MARKERS";

enum class MessageKind : std::uint32_t {
  segment,     ///< Comes with a memfd. The text is the variables that tell its rank and its GPUs.
  no_segment,  ///< The process could not make one; `detail` is the errno.
  begin,       ///< From a shell, whose pid is `detail`. The text is the name of a region.
  end,
  /// From a wrapper, with the memfd of process `detail`, which a sampler that died had been
  /// reading. The text is that of the process's own message.
  resumed_segment,
  /// As `segment`, from a process that marked before this sampler was there. Only what follows
  /// counts.
  attached_segment,
  probe,  ///< It only looks whether anybody listens.
};

using ExecutionKey = std::array<char, 64>;  ///< Padded with zeros.

struct MessageHead {
  std::uint64_t version = magic;
  MessageKind kind = MessageKind::segment;
  std::int32_t detail = 0;
  std::uint64_t pid_namespace = 0;  ///< Of a shell.
  Ticks sent_ns = 0;
  ExecutionKey execution{};
};

inline constexpr std::size_t max_message_text = 4096;

struct SocketAddress {
  sockaddr_un name{};
  socklen_t length = 0;  ///< 0 if the text cannot be an address.

  static SocketAddress of(std::string_view text);
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&name); }
};

/// Its inode, or 0.
std::uint64_t own_pid_namespace();

/// Where the sampler of `jobwatt start` listens, since no wrapper can put that in the job's
/// environment. It is named after the Slurm job or, if that is null, after the calling shell.
std::array<char, 96> session_address(const char* slurm_job, pid_t shell);

struct Destination {
  ExecutionKey execution{};
  SocketAddress address;
  std::uint64_t pid_namespace = 0;  ///< The sender's, if it is a shell.

  /// From the variable's value, which may be null.
  static Destination parse(const char* value);
  /// This process's sampler: the variable's, or else that of a session which it is part of.
  static Destination find();
  explicit operator bool() const { return address.length != 0; }
  /// The same destination, with `suffix` added to its address.
  Destination followed_by(std::string_view suffix) const;

  /// Never waits, and sends only to a process of this user. False with errno if it did not.
  bool send(MessageKind kind, std::int32_t detail, std::string_view text, int fd = -1) const;
};

}  // namespace jobwatt::markers
