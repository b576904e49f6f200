#include "views/http/stream.hpp"

#include <sys/socket.h>

#include <boost/asio/write.hpp>

namespace jobwatt::views::http {

Stream::Stream(Socket socket, asio::ssl::context* tls) : socket_(std::move(socket)) {
  Failure ignored;
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  if (tls) tls_ = std::make_unique<asio::ssl::stream<Socket&>>(socket_, *tls);
}

void Stream::shake_hands(Done done) {
  if (!tls_) {
    done({}, 0);
    return;
  }
  tls_->async_handshake(asio::ssl::stream_base::server,
                        [done = std::move(done)](const Failure& failure) { done(failure, 0); });
}

void Stream::read_some(asio::mutable_buffer into, Done done) {
  if (tls_) {
    tls_->async_read_some(into, std::move(done));
  } else {
    socket_.async_read_some(into, std::move(done));
  }
}

void Stream::write(const std::array<asio::const_buffer, 2>& parts, Done done) {
  if (tls_) {
    asio::async_write(*tls_, parts, std::move(done));
  } else {
    asio::async_write(socket_, parts, std::move(done));
  }
}

void Stream::stop_sending() { ::shutdown(socket_.native_handle(), SHUT_WR); }

void Stream::close(bool abruptly) {
  Failure ignored;
  if (abruptly) std::ignore = socket_.set_option(Socket::linger(true, 0), ignored);
  std::ignore = socket_.close(ignored);
}

}  // namespace jobwatt::views::http
