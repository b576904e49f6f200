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
  return {.name = "serve",
          .summary = "Show a folder's runs live, to browsers, top and Prometheus",
          .operands = "[DIR]",
          .example = "jobwatt serve jobwatt-runs --listen 0.0.0.0:8642 --grid 2x4",
          .groups = {SettingGroup::storage},
          .options = {{"listen", "HOST:PORT", "Where to listen; port 0 is any [127.0.0.1:8642]"},
                      {"grid", "PxQ", "Lay the ranks' plots out in P rows and Q columns"},
                      {"tls-cert", "FILE", "Speak TLS, with this PEM certificate"},
                      {"tls-key", "FILE", "Its private key, unless the same file has it"}},
          .run = serve_runs};
}

}  // namespace jobwatt::cli
