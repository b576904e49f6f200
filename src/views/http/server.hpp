#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/files.hpp"

// A small HTTP/1.1 server. All of Asio and Beast stays behind this header, since they are slow to
// compile.

namespace jobwatt::views::http {

struct Request {
  std::string method;
  std::string target;
  // Header fields; empty if absent.
  std::string authorization;
  std::string host;
  std::string origin;
  std::string body;
};

struct Response {
  int status = 200;
  std::string_view content_type;
  std::shared_ptr<const std::string> body;  ///< Many viewers may be sent the same.
  std::vector<std::pair<std::string_view, std::string_view>> fields;
};

/// To be called once, from any thread.
using Reply = std::function<void(Response)>;

/// It is called on the server's only thread, so it must not take long.
class Handler {
 public:
  virtual ~Handler() = default;
  /// From the header alone: how many bytes of body to accept, or a refusal.
  virtual std::variant<std::size_t, Response> admit(const Request& request) = 0;
  virtual void answer(Request request, Reply reply) = 0;
  /// For what the server turns away itself.
  virtual Response refusal(int status, std::string_view why) = 0;
};

struct Endpoint {
  std::string host;
  int port = 0;  ///< 0 for any that is free.
  /// PEM files, for TLS.
  fs::path certificate;
  fs::path key;
};

class Server {
 public:
  /// Listens. Throws Error.
  Server(const Endpoint& endpoint, Handler& handler);
  ~Server();

  int port() const;
  bool is_on_loopback() const;
  bool is_on_every_address() const;
  [[noreturn]] void run();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace jobwatt::views::http
