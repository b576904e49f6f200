#include "views/live/server/serve.hpp"

#include "cli/command.hpp"

namespace jobwatt::cli {
namespace {

int serve_runs(const Invocation& invocation) {
  views::live::ServeOptions options{
      .folder = invocation.only_operand().value_or(invocation.settings().out),
      .certificate = invocation.option("tls-cert"),
      .key = invocation.option("tls-key"),
      .page = views::live_page_files()};
  if (invocation.has("listen")) options.listen = invocation.option("listen");
  if (invocation.has("grid")) options.grid = views::live::parse_grid(invocation.option("grid"));
  views::live::serve(options, invocation.inputs.environment, print_now);
}

}  // namespace

Command serve_command() {
  return {
      .name = "serve",
      .summary = "Show runs live in a browser, and serve them to Prometheus",
      .operands = "[DIR]",
      .example =
          "jobwatt serve\n"
          "jobwatt serve jobwatt-runs --listen 0.0.0.0:8642 --grid 2x4",
      .description =
          "This starts a web server for the runs in DIR (default: ./jobwatt-runs), and prints the "
          "address to open.",
      .groups = {SettingGroup::storage},
      .options = {{"listen", "HOST:PORT",
                   "The address to listen on; port 0 picks a free port (default: 127.0.0.1:8642)"},
                  {"grid", "PxQ", "Arrange the ranks' plots in P rows and Q columns"},
                  {"tls-cert", "FILE", "Serve HTTPS with this PEM certificate"},
                  {"tls-key", "FILE",
                   "The certificate's private key, if that is in a file of its own"}},
      .run = serve_runs};
}

}  // namespace jobwatt::cli
