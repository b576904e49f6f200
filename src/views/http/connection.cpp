#include "views/http/connection.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/span_body.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <fmt/format.h>

#include "base/clock.hpp"

namespace jobwatt::views::http {
namespace {

namespace beast = boost::beast::http;
template <class Result = void>
using Coroutine = asio::awaitable<Result, Executor>;

constexpr std::size_t read_bytes = 4096;
constexpr std::uint32_t largest_header_bytes = 8U << 10;
constexpr Nanos header_timeout = 3s;
constexpr Nanos body_timeout = 10s;
constexpr Nanos write_timeout = 5s;
// Only a peer whose last request was admitted gets to wait this long for its next.
constexpr Nanos idle_timeout = 60s;
// Closing with unread input would destroy the refusal on its way.
constexpr Nanos leaving_timeout = 1s;

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, Handler& handler, std::size_t& open)
      : socket_(std::move(socket)), handler_(handler), open_(++open) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { --open_; }

  static Coroutine<> run(std::shared_ptr<Connection> self, asio::ssl::context* tls) {
    std::ignore = self->socket_.set_option(asio::ip::tcp::no_delay(true), self->failure_);
    if (tls) {
      asio::ssl::stream<Socket&> stream(self->socket_, *tls);
      co_await stream.async_handshake(asio::ssl::stream_base::server, self->within(header_timeout));
      co_await self->serve(stream);
    } else {
      co_await self->serve(self->socket_);
    }
    self->timer_.cancel();
  }

 private:
  using Token = asio::redirect_error_t<asio::use_awaitable_t<Executor>>;

  /// With this an operation leaves its outcome in `failure_`.
  Token awaited() { return asio::redirect_error(asio::use_awaitable_t<Executor>(), failure_); }

  /// The same, and whatever is pending after `timeout` is aborted.
  Token within(Nanos timeout) {
    timer_.expires_after(timeout);
    timer_.async_wait([weak = weak_from_this()](const Failure& cancelled) {
      const auto self = weak.lock();
      if (cancelled || !self || !passed(self->timer_.expiry())) return;
      self->socket_.cancel();
      self->within(10ms);  // a composed operation may be between two of its steps just now
    });
    return awaited();
  }

  template <class Stream>
  Coroutine<> serve(Stream& stream) {
    Nanos timeout = header_timeout;
    for (bool goes_on = true; goes_on && !failure_;) {
      if (buffer_.size() == 0)
        buffer_.commit(
            co_await stream.async_read_some(buffer_.prepare(read_bytes), within(timeout)));
      if (failure_) co_return;
      beast::request_parser<beast::string_body> parser;
      parser.header_limit(largest_header_bytes);
      parser.body_limit(UINT64_MAX);  // until the handler has said
      // The parser's own limit holds for what it has not taken yet, and not for the whole.
      if (co_await beast::async_read_header(stream, buffer_, parser, within(header_timeout)) >
          largest_header_bytes) {
        failure_ = beast::error::header_limit;
      }
      const auto& header = parser.get();
      Request request{.method = header.method_string(),
                      .target = header.target(),
                      .authorization = header[beast::field::authorization],
                      .host = header[beast::field::host],
                      .origin = header[beast::field::origin]};
      timeout = request.authorization.empty() ? header_timeout : idle_timeout;
      response_ = failure_ ? refusal_of_failure() : refusal_of(request, parser);
      if (!response_ && !parser.is_done()) {
        co_await beast::async_read(stream, buffer_, parser, within(body_timeout));
        if (failure_) response_ = refusal_of_failure();
      }
      goes_on = !response_ && parser.keep_alive();
      const bool has_body = request.method != "HEAD";
      if (!response_) {
        request.body = std::move(parser.get().body());
        co_await answer(std::move(request));
      }
      goes_on &= response_->status != 401;
      auto message = message_of(*response_, has_body, goes_on);
      co_await beast::async_write(stream, message, within(write_timeout));
      response_.reset();
      if (failure_) std::ignore = socket_.set_option(Socket::linger(true, 0), ignored_);
    }
    if (!failure_) co_await close_gracefully();
  }

  /// Closing with unread bytes would reset the connection, and the client could lose the answer.
  Coroutine<> close_gracefully() {
    std::ignore = socket_.shutdown(Socket::shutdown_send, failure_);
    for (const Deadline end = after(leaving_timeout); !failure_ && !passed(end);) {
      co_await socket_.async_read_some(buffer_.prepare(read_bytes), within(end - after(0s)));
    }
  }

  Response refusal_of_failure() const {
    if (failure_ == asio::error::operation_aborted)
      return handler_.refusal(408, "the request came too slowly");
    if (failure_ == beast::error::header_limit)
      return handler_.refusal(431, "the header is too large");
    return handler_.refusal(400, "this is no HTTP request: " + failure_.message());
  }

  std::optional<Response> refusal_of(const Request& request,
                                     const beast::basic_parser<true>& parser) const {
    auto verdict = handler_.admit(request);
    if (auto* refusal = std::get_if<Response>(&verdict)) return std::move(*refusal);
    if (parser.chunked()) return handler_.refusal(411, "a body needs a Content-Length");
    const std::size_t most = std::get<std::size_t>(verdict);
    if (parser.content_length().value_or(0) <= most) return std::nullopt;
    return handler_.refusal(
        413, fmt::format("the body is larger than the {} bytes that this takes", most));
  }

  /// Until `response_` is there.
  Coroutine<> answer(Request request) {
    timer_.expires_at(Deadline::max());
    // The reply gives up its share, so that a connection always ends on this thread.
    handler_.answer(std::move(request), [self = shared_from_this()](Response response) mutable {
      const Executor executor = self->timer_.get_executor();
      asio::post(executor, [self = std::move(self), response = std::move(response)]() mutable {
        self->response_ = std::move(response);
        self->timer_.cancel();
      });
    });
    co_await timer_.async_wait(awaited());
  }

  static beast::response<beast::span_body<const char>> message_of(const Response& response,
                                                                  bool has_body, bool goes_on) {
    beast::response<beast::span_body<const char>> message;
    message.result(response.status);
    message.set(beast::field::content_type, response.content_type);
    message.content_length(response.body->size());
    for (const auto& [name, value] : response.fields) message.insert(name, value);
    message.keep_alive(goes_on);
    if (has_body) message.body() = {response.body->data(), response.body->size()};
    return message;
  }

  Socket socket_;
  Handler& handler_;
  std::size_t& open_;
  Timer timer_{socket_.get_executor()};
  Failure failure_;
  Failure ignored_;
  boost::beast::flat_buffer buffer_;
  std::optional<Response> response_;
};

}  // namespace

void serve_connection(Socket socket, asio::ssl::context* tls, Handler& handler, std::size_t& open) {
  const Executor executor = socket.get_executor();
  asio::co_spawn(
      executor,
      Connection::run(std::make_shared<Connection>(std::move(socket), handler, open), tls),
      asio::detached);
}

}  // namespace jobwatt::views::http
