#include "views/http/server.hpp"

#include <sys/resource.h>

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "views/http/connection.hpp"

namespace jobwatt::views::http {
namespace {

/// Each forwarding node keeps one open. Some descriptors are left for files.
std::size_t most_connections() {
  constexpr rlim_t kept_for_files = 64;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &files);
  return std::max(files.rlim_cur, 2 * kept_for_files) - kept_for_files;
}

std::unique_ptr<asio::ssl::context> tls_for(const Endpoint& endpoint) {
  if (endpoint.certificate.empty()) return nullptr;
  auto tls = std::make_unique<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(tls->native_handle(), TLS1_2_VERSION);
  const auto load = [](const fs::path& file, std::string_view what, auto&& use) {
    if (::access(file.c_str(), R_OK) != 0) throw Error(cannot("read", file));
    Failure failure;
    std::ignore = use(failure);
    if (!failure) return;
    throw Error(
        fmt::format("{} is not {} in PEM format: {}", file.native(), what, failure.message()));
  };
  load(endpoint.certificate, "a certificate", [&](Failure& failure) {
    return tls->use_certificate_chain_file(endpoint.certificate, failure);
  });
  load(endpoint.key, "the certificate's private key", [&](Failure& failure) {
    return tls->use_private_key_file(endpoint.key, asio::ssl::context::pem, failure);
  });
  return tls;
}

}  // namespace

class Server::Listener {
 public:
  Listener(const Endpoint& endpoint, Handler& handler) try
      : handler_(handler), tls_(tls_for(endpoint)), acceptor_(context), pause_(context) {
    asio::ip::basic_resolver<asio::ip::tcp, Executor> resolver(context);
    address = resolver.resolve(endpoint.host, std::to_string(endpoint.port)).begin()->endpoint();
    acceptor_.open(address.protocol());
    acceptor_.set_option(Socket::reuse_address(true));
    acceptor_.bind(address);
    acceptor_.listen();
    address = acceptor_.local_endpoint();
    accept();
  } catch (const boost::system::system_error& error) {
    throw Error(fmt::format("cannot listen on {}:{}: {}; choose another place with --listen",
                            printable(endpoint.host), endpoint.port,
                            lower_case(error.code().message())));
  }

  std::size_t open = 0;
  asio::io_context context{1};
  asio::ip::tcp::endpoint address;

 private:
  void accept() {
    acceptor_.async_accept([this](const Failure& failure, Socket socket) {
      if (!failure && open < most_open_)
        serve_connection(std::move(socket), tls_.get(), handler_, open);
      if (!failure) return accept();
      pause_.expires_after(100ms);
      pause_.async_wait([this](const Failure& /*cancelled*/) { accept(); });
    });
  }

  Handler& handler_;
  std::unique_ptr<asio::ssl::context> tls_;
  asio::basic_socket_acceptor<asio::ip::tcp, Executor> acceptor_;
  Timer pause_;
  std::size_t most_open_ = most_connections();
};

Server::Server(const Endpoint& endpoint, Handler& handler)
    : listener_(std::make_unique<Listener>(endpoint, handler)) {}

Server::~Server() = default;

int Server::port() const { return listener_->address.port(); }
bool Server::is_on_loopback() const { return listener_->address.address().is_loopback(); }
bool Server::is_on_every_address() const { return listener_->address.address().is_unspecified(); }

void Server::run() {
  for (;;) listener_->context.run();
}

}  // namespace jobwatt::views::http
