#include "views/live/server/serve.hpp"

#include <unistd.h>

#include <csignal>
#include <thread>

#include <fmt/format.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "recording/run_folder.hpp"
#include "views/live/server/router.hpp"

namespace jobwatt::views::live {
namespace {

constexpr int usual_port = 8642;

http::Endpoint endpoint_of(const ServeOptions& options) {
  if (options.certificate.empty() && !options.key.empty()) {
    throw UsageError("--tls-key needs --tls-cert");
  }
  http::Endpoint endpoint{"127.0.0.1", usual_port, options.certificate,
                          options.key.empty() ? options.certificate : options.key};
  if (!options.listen) return endpoint;
  const std::string_view text = *options.listen;
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto port = parse_integer<std::uint16_t>(text.substr(colon + 1));
  if (colon == std::string_view::npos || host.empty() || !port) {
    throw UsageError(fmt::format(
        R"(--listen cannot be "{0}"; it takes HOST:PORT, such as 127.0.0.1:{1} for this machine or 0.0.0.0:{1} for all)",
        printable(text), usual_port));
  }
  endpoint.host = host;
  endpoint.port = *port;
  return endpoint;
}

DataFolder data_folder_at(const fs::path& given) {
  std::error_code failure;
  fs::create_directories(given, failure);
  if (::access((given / ".").c_str(), R_OK) != 0) {
    throw Error(failure ? cannot("make the folder", given, failure.value())
                        : cannot("read", given));
  }
  const fs::path path = fs::canonical(given);
  if (recording::recordings_in(path).empty()) return {path};
  return {path.parent_path(), path.filename()};
}

std::unique_ptr<http::Server> listen_at(http::Endpoint endpoint, bool may_move,
                                        Router& router) try {
  return std::make_unique<http::Server>(endpoint, router);
} catch (const Error&) {
  if (!may_move) throw;
  endpoint.port = 0;  // another user of this login node was first
  return std::make_unique<http::Server>(endpoint, router);
}

std::string url_of(const http::Endpoint& endpoint, const http::Server& server) {
  const std::string host = server.is_on_every_address() ? host_name() : endpoint.host;
  return fmt::format("{}://{}:{}", endpoint.certificate.empty() ? "http" : "https",
                     contains(host, ":") ? '[' + host + ']' : host, server.port());
}

}  // namespace

Grid parse_grid(std::string_view text) {
  const std::string lower = lower_case(text);
  const std::vector<std::string_view> sides = split(lower, 'x');
  const auto side = [&](std::size_t i) {
    return parse_integer<std::int16_t>(sides[i]).value_or(0);
  };
  if (sides.size() == 2 && side(0) > 0 && side(1) > 0) return {side(0), side(1)};
  throw UsageError(fmt::format(R"(--grid cannot be "{}"; it takes rows and columns, such as 2x4)",
                               printable(text)));
}

void serve(const ServeOptions& options, const Environment& environment,
           const std::function<void(std::string_view)>& print) {
  const http::Endpoint endpoint = endpoint_of(options);
  const Tokens tokens(environment);
  const DataFolder folder = data_folder_at(options.folder);
  QueryWorker query_worker(folder);
  Router router(options, folder, tokens, query_worker);
  const std::unique_ptr<http::Server> server = listen_at(endpoint, !options.listen, router);

  // It keeps nothing that is not on disk already.
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { _exit(0); });
  std::signal(SIGPIPE, SIG_IGN);
  const std::string url = url_of(endpoint, *server);
  const std::optional<std::string> token = tokens.made_token();
  print_message(
      fmt::format("serving {}; {}", printable((folder.path / folder.only_run).native()),
                  token ? "keep this URL to yourself" : "the page will ask for JOBWATT_TOKEN"));
  if (options.page.empty())
    print_message("this build had no npm, and so has no page; top and the API work");
  if (!server->is_on_loopback() && endpoint.certificate.empty()) {
    print_message("without --tls-cert, tokens and readings cross the network unencrypted");
  }
  print(token ? fmt::format("{}/?token={}\n", url, *token) : url + "/\n");
  std::thread([&] { query_worker.work(); }).detach();
  server->run();
}

}  // namespace jobwatt::views::live
