#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/descriptor.hpp"
#include "markers/shm/registration.hpp"

namespace jobwatt::markers {

struct MarkerMessage {
  MessageHead head;
  std::string text;
  Descriptor memory;
  pid_t pid = 0;  ///< As this process sees it; 0 if it cannot.
  Ticks received_ns = 0;
};

struct Received {
  std::vector<MarkerMessage> messages;
  std::vector<std::string> refusals;  ///< Why others were turned away.
};

/// Listens for marked processes. They never wait or try again, and the kernel may queue as few as
/// 128, so a thread takes each message as it comes.
class MarkerListener {
 public:
  /// "@NAME", or a path, where it replaces any socket that was left behind. Throws Error.
  /// Its thread calls `on_received` whenever there may be some.
  explicit MarkerListener(const std::string& address, std::function<void()> on_received = {});
  MarkerListener(const MarkerListener&) = delete;
  MarkerListener& operator=(const MarkerListener&) = delete;
  ~MarkerListener();

  /// Everything that has been sent since the last call, in order.
  Received take();
  /// Whether its thread has found nothing since then.
  bool is_quiet() const { return quiet_; }

 private:
  struct Client {
    Descriptor socket;
    pid_t pid;
  };

  void watch();
  bool collect();
  bool receive(const Client& client);
  void refuse(std::string reason);

  std::string address_;
  std::function<void()> on_received_;
  Descriptor listener_;
  Descriptor stop_;
  std::mutex mutex_;
  std::vector<Client> pending_;  ///< Connected, with their message still to come.
  Received received_;
  std::atomic<bool> quiet_ = true;
  std::thread thread_;
};

}  // namespace jobwatt::markers
