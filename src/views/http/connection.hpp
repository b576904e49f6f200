#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/steady_timer.hpp>

#include "views/http/server.hpp"

namespace jobwatt::views::http {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;
using Timer = asio::basic_waitable_timer<std::chrono::steady_clock,
                                         asio::wait_traits<std::chrono::steady_clock>, Executor>;
using Failure = boost::system::error_code;

/// Answers one peer's requests, one at a time, on the socket's executor. Every wait for the peer
/// has a deadline. `tls` may be null, and `open` counts the connections.
void serve_connection(Socket socket, asio::ssl::context* tls, Handler& handler, std::size_t& open);

}  // namespace jobwatt::views::http
