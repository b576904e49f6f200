#include "measure/sampler/connection.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include "base/packet_socket.hpp"
#include "base/packing.hpp"

namespace jobwatt::measure {

std::pair<SamplerConnection, SamplerConnection> SamplerConnection::pair() {
  auto [first, second] = packet_pair();
  return {SamplerConnection(std::move(first)), SamplerConnection(std::move(second))};
}

bool SamplerConnection::send(const SamplerMessage& message, int attached) const {
  return send_packet(socket_, pack(message), attached);
}

std::optional<SamplerMessage> SamplerConnection::receive(Deadline deadline, Descriptor* attached) {
  const auto bytes = receive_packet(socket_, deadline, attached);
  if (!bytes) return std::nullopt;
  auto message = unpack<SamplerMessage>(*bytes);
  if (!message) socket_.close();
  return message;
}

bool SamplerConnection::peer_is_same_user() const {
  const auto peer = peer_of(fd());
  return peer && peer->uid == geteuid();
}

pid_t SamplerConnection::peer_pid() const { return peer_of(fd()).value_or(ucred{}).pid; }

}  // namespace jobwatt::measure
