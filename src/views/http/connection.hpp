#pragma once

#include <memory>
#include <optional>

#include <boost/asio/steady_timer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/clock.hpp"
#include "views/http/server.hpp"
#include "views/http/stream.hpp"

namespace jobwatt::views::http {

using Timer = asio::basic_waitable_timer<std::chrono::steady_clock,
                                         asio::wait_traits<std::chrono::steady_clock>,
                                         asio::io_context::executor_type>;

/// One peer's requests, one at a time. Every wait for the peer has a deadline, and it lives only
/// as long as something is pending.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  /// `open` counts the connections.
  Connection(Socket socket, asio::ssl::context* tls, Handler& handler, std::size_t& open);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { --open_; }

  void start();

 private:
  enum class Stage { quiet, header, body, answering, writing, leaving };

  void enter(Stage stage, Nanos timeout);
  void time_out();
  void close(bool abruptly);
  /// Calls `next` if the operation succeeds, and closes if not.
  Stream::Done then(void (Connection::*next)(std::size_t));

  void await_request(Nanos timeout);
  void read(std::size_t count = 0);
  void take(std::size_t count);
  void parse();
  bool admit();
  void hand_over();
  void refuse(int status, std::string_view why);
  void send(Response response);
  void sent(std::size_t count);

  Timer timer_;
  Stream stream_;
  Handler& handler_;
  std::size_t& open_;
  Stage stage_ = Stage::quiet;
  bool is_reading_ = false;
  bool goes_on_ = false;  ///< After this response.
  std::array<char, 4096> chunk_;
  std::string unparsed_;
  std::optional<boost::beast::http::request_parser<boost::beast::http::string_body>> parser_;
  Request request_;
  std::string head_;
  std::shared_ptr<const std::string> body_;
};

}  // namespace jobwatt::views::http
