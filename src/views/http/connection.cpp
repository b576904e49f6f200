#include "views/http/connection.hpp"

#include <boost/asio/post.hpp>
#include <boost/beast/http/status.hpp>
#include <fmt/format.h>

namespace jobwatt::views::http {
namespace {

namespace beast = boost::beast::http;

constexpr std::uint32_t largest_header_bytes = 8U << 10;
constexpr Nanos header_timeout = 3s;
constexpr Nanos body_timeout = 10s;
constexpr Nanos write_timeout = 5s;
// Only a peer whose last request was admitted gets to wait this long for its next.
constexpr Nanos idle_timeout = 60s;
// Closing with unread input would destroy the refusal on its way.
constexpr Nanos leaving_timeout = 1s;

}  // namespace

Connection::Connection(Socket socket, asio::ssl::context* tls, Handler& handler, std::size_t& open)
    : timer_(socket.get_executor()),
      stream_(std::move(socket), tls),
      handler_(handler),
      open_(open) {
  ++open_;
}

void Connection::start() {
  await_request(header_timeout);
  stream_.shake_hands(then(&Connection::read));
}

void Connection::enter(Stage stage, Nanos timeout) {
  stage_ = stage;
  timer_.expires_after(timeout);
  timer_.async_wait([self = shared_from_this()](const Failure& cancelled) {
    if (!cancelled && passed(self->timer_.expiry())) self->time_out();
  });
}

void Connection::time_out() {
  if (stage_ == Stage::header || stage_ == Stage::body) {
    refuse(408, "the request came too slowly");
  } else {
    close(stage_ == Stage::writing);
  }
}

void Connection::close(bool abruptly) {
  timer_.cancel();
  stream_.close(abruptly);
}

Stream::Done Connection::then(void (Connection::*next)(std::size_t)) {
  return [self = shared_from_this(), next](const Failure& failure, std::size_t count) {
    if (failure) {
      self->close(false);
    } else {
      (*self.*next)(count);
    }
  };
}

void Connection::await_request(Nanos timeout) {
  request_ = {};
  goes_on_ = false;
  parser_.emplace();
  parser_->header_limit(largest_header_bytes);
  parser_->body_limit(UINT64_MAX);  // until the handler has said
  enter(Stage::quiet, timeout);
}

void Connection::read(std::size_t /*count*/) {
  is_reading_ = true;
  stream_.read_some(asio::buffer(chunk_), then(&Connection::take));
}

void Connection::take(std::size_t count) {
  is_reading_ = false;
  if (stage_ > Stage::body) {
    read();  // it has been refused
    return;
  }
  unparsed_.append(chunk_.data(), count);
  parse();
}

void Connection::parse() {
  if (stage_ == Stage::quiet && !unparsed_.empty()) enter(Stage::header, header_timeout);
  while (!unparsed_.empty() && !parser_->is_done()) {
    Failure failure;
    unparsed_.erase(0, parser_->put(asio::buffer(unparsed_), failure));
    if (failure == beast::error::header_limit) return refuse(431, "the header is too large");
    if (failure == beast::error::need_more) break;
    if (failure) return refuse(400, "this is no HTTP request: " + failure.message());
    if (stage_ == Stage::header && parser_->is_header_done() && !admit()) return;
  }
  parser_->is_done() ? hand_over() : read();
}

bool Connection::admit() {
  const auto& header = parser_->get();
  request_ = {.method = header.method_string(),
              .target = header.target(),
              .authorization = header[beast::field::authorization],
              .host = header[beast::field::host],
              .origin = header[beast::field::origin]};
  auto verdict = handler_.admit(request_);
  if (auto* refusal = std::get_if<Response>(&verdict)) {
    send(std::move(*refusal));
    return false;
  }
  const std::size_t most = std::get<std::size_t>(verdict);
  if (parser_->chunked()) {
    refuse(411, "a body needs a Content-Length");
  } else if (parser_->content_length().value_or(0) > most) {
    refuse(413, fmt::format("the body is larger than the {} bytes that this takes", most));
  } else {
    enter(Stage::body, body_timeout);
  }
  return stage_ == Stage::body;
}

void Connection::hand_over() {
  stage_ = Stage::answering;
  timer_.cancel();
  goes_on_ = parser_->keep_alive();
  Request request = request_;
  request.body = std::move(parser_->get().body());
  // The reply gives up its share, so that a connection always ends on this thread.
  handler_.answer(std::move(request), [self = shared_from_this()](Response response) mutable {
    const auto executor = self->timer_.get_executor();
    asio::post(executor, [self = std::move(self), response = std::move(response)]() mutable {
      self->send(std::move(response));
    });
  });
}

void Connection::refuse(int status, std::string_view why) { send(handler_.refusal(status, why)); }

void Connection::send(Response response) {
  body_ = std::move(response.body);
  goes_on_ &= response.status != 401;
  head_ =
      fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n", response.status,
                  std::string_view(beast::obsolete_reason(beast::int_to_status(response.status))),
                  response.content_type, body_->size());
  for (const auto& [name, value] : response.fields) head_ += fmt::format("{}: {}\r\n", name, value);
  head_ += goes_on_ ? "\r\n" : "Connection: close\r\n\r\n";
  enter(Stage::writing, write_timeout);
  const std::size_t length = request_.method == "HEAD" ? 0 : body_->size();
  stream_.write({asio::buffer(head_), asio::buffer(*body_, length)}, then(&Connection::sent));
}

void Connection::sent(std::size_t /*count*/) {
  body_.reset();
  if (goes_on_) {
    await_request(request_.authorization.empty() ? header_timeout : idle_timeout);
    parse();
    return;
  }
  stream_.stop_sending();
  enter(Stage::leaving, leaving_timeout);
  if (!is_reading_) read();
}

}  // namespace jobwatt::views::http
