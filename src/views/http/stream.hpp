#pragma once

#include <array>
#include <functional>
#include <memory>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>

namespace jobwatt::views::http {

namespace asio = boost::asio;
using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;
using Failure = boost::system::error_code;

/// A socket with or without TLS. It takes one type of callback, so that each of Asio's operations
/// is compiled once.
class Stream {
 public:
  using Done = std::function<void(const Failure&, std::size_t)>;

  Stream(Socket socket, asio::ssl::context* tls);

  void shake_hands(Done done);
  void read_some(asio::mutable_buffer into, Done done);
  void write(const std::array<asio::const_buffer, 2>& parts, Done done);
  void stop_sending();
  /// What is still unsent is thrown away if `abruptly`.
  void close(bool abruptly);

 private:
  Socket socket_;
  std::unique_ptr<asio::ssl::stream<Socket&>> tls_;
};

}  // namespace jobwatt::views::http
