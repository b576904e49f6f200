#include "markers/shm/listener.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/descriptor_passing.hpp"
#include "base/error.hpp"
#include "base/packet_socket.hpp"

namespace jobwatt::markers {
namespace {

constexpr std::size_t max_waiting_messages = 16384;
constexpr std::size_t max_pending_clients = 256;
constexpr int accepts_at_once = 4096;

}  // namespace

MarkerListener::MarkerListener(const std::string& address, std::function<void()> on_received)
    : address_(address),
      on_received_(std::move(on_received)),
      listener_(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
      stop_(::eventfd(0, EFD_CLOEXEC)) {
  const SocketAddress name = SocketAddress::of(address);
  if (name.length == 0) throw Error(cannot("listen for markers at", address, ENAMETOOLONG));
  if (!address.starts_with('@')) ::unlink(address.c_str());
  if (!listener_ || !stop_ || ::bind(listener_.get(), name.get(), name.length) != 0 ||
      ::listen(listener_.get(), accepts_at_once) != 0) {
    throw Error(cannot("listen for markers at", address));
  }
  thread_ = std::thread([this] { watch(); });
}

MarkerListener::~MarkerListener() {
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
  if (!address_.starts_with('@')) ::unlink(address_.c_str());
}

Received MarkerListener::take() {
  const std::scoped_lock lock(mutex_);
  // Asking first costs a tenth of an accept that finds nothing.
  if (!pending_.empty() || await_readable(listener_.get(), Deadline())) collect();
  quiet_ = pending_.empty();
  return std::exchange(received_, {});
}

void MarkerListener::watch() {
  std::array watched{pollfd{stop_.get(), POLLIN, 0}, pollfd{listener_.get(), POLLIN, 0}};
  int timeout_ms = -1;
  while (::poll(watched.data(), watched.size(), timeout_ms) <= 0 || watched[0].revents == 0) {
    std::unique_lock lock(mutex_);
    const bool drained = collect();
    timeout_ms = pending_.empty() ? -1 : std::clamp(2 * timeout_ms, 1, 1000);
    const bool was_quiet = quiet_.exchange(false);
    lock.unlock();
    if (was_quiet && on_received_) on_received_();
    // Out of descriptors, or flooded: the listener stays readable, and must not be spun on.
    if (!drained) ::poll(watched.data(), 1, 10);
  }
}

bool MarkerListener::collect() {
  std::erase_if(pending_, [&](const Client& client) { return receive(client); });
  for (int accepted = 0; accepted < accepts_at_once; ++accepted) {
    Descriptor socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket && errno == EAGAIN) return true;
    if (!socket) {
      refuse("the sampler cannot accept a connection: " + errno_text());
      return false;
    }
    const std::optional<ucred> peer = peer_of(socket.get());
    if (!peer || peer->uid != ::geteuid()) {
      refuse("it runs as another user");
      continue;
    }
    Client client{std::move(socket), peer->pid};
    if (receive(client)) continue;
    if (pending_.size() == max_pending_clients) pending_.erase(pending_.begin());
    pending_.push_back(std::move(client));
  }
  return false;
}

/// False if the client has not sent its message yet.
bool MarkerListener::receive(const Client& client) {
  MarkerMessage message{.pid = client.pid, .received_ns = monotonic_ns()};
  std::array<char, max_message_text> text{};
  std::array parts{iovec{&message.head, sizeof message.head}, iovec{text.data(), text.size()}};
  msghdr header{};
  header.msg_iov = parts.data();
  header.msg_iovlen = parts.size();
  DescriptorSpace space;
  space.lend_to(header);
  // A read that finds nothing reports the end if the client sends and hangs up at that instant.
  if (!await_readable(client.socket.get(), Deadline())) return false;
  const ssize_t size = ::recvmsg(client.socket.get(), &header, MSG_CMSG_CLOEXEC);
  if (size > 0) message.memory = take_descriptor(header);
  if (size <= 0) {
    refuse("it hung up without a message, as it does when it runs as another user");
  } else if (size < static_cast<ssize_t>(sizeof message.head) || message.head.version != magic) {
    refuse("its libjobwatt does not match this jobwatt; use the two from one installation");
  } else if ((header.msg_flags & MSG_CTRUNC) != 0) {
    refuse("the sampler has run out of file descriptors; raise \"ulimit -Hn\"");
  } else if (received_.messages.size() == max_waiting_messages) {
    refuse(fmt::format("over {} came within one sampling period", max_waiting_messages));
  } else if (message.head.kind != MessageKind::probe) {
    message.text.assign(text.data(), size - sizeof message.head);
    received_.messages.push_back(std::move(message));
  }
  return true;
}

void MarkerListener::refuse(std::string reason) {
  if (std::ranges::find(received_.refusals, reason) != received_.refusals.end()) return;
  received_.refusals.push_back(std::move(reason));
}

}  // namespace jobwatt::markers
