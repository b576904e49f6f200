#include "measure/sampler/forwarder_link.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/programs.hpp"
#include "base/text.hpp"

namespace jobwatt::measure {
namespace {

// The last wrapper waits for the sampler for 1 s in all.
constexpr Nanos last_bytes_timeout = 500ms;

}  // namespace

ForwarderLink::ForwarderLink(const SamplerPlan& plan, const fs::path& recording) : plan_(plan) {
  const Settings& settings = plan.settings;
  if (settings.live.empty()) return;
  try {
    const fs::path program = extras_program();
    if (::access(program.c_str(), X_OK) != 0) throw Error(cannot("run", program));
    std::vector<std::string> arguments{"forward", "--follow", recording, "--live", settings.live};
    if (!settings.tls_ca.empty()) arguments.insert(arguments.end(), {"--tls-ca", settings.tls_ca});
    if (settings.allow_control) arguments.emplace_back("--fetch-orders");
    auto ends = SamplerConnection::pair();
    const auto body = [&] {
      ::dup2(ends.second.fd(), STDIN_FILENO);
      become_program(program, arguments);
    };
    if (!spawn_detached("forward", {ends.second.fd()}, body)) throw Error(cannot("run", program));
    connection_ = std::move(ends.first);
  } catch (const std::exception& error) {
    problem_ = error.what();
  }
}

std::optional<recording::Notice> ForwarderLink::finish() {
  if (plan_.settings.live.empty()) return std::nullopt;
  const Deadline deadline = after(last_bytes_timeout);
  connection_.send(message::Flush{});
  while (const std::optional<SamplerMessage> message = connection_.receive(deadline)) {
    const auto* notice = std::get_if<recording::Notice>(&*message);
    if (!notice) return std::nullopt;
    problem_ = notice->message;
  }
  const bool goes_on = connection_.is_open();
  if (problem_.empty()) problem_ = goes_on ? "it is still on its way" : "the forwarder died";
  return recording::Notice{
      "forwarding-incomplete"_warning,
      fmt::format(
          R"(the server lacks some of this node's recording: {}. {}"jobwatt forward {}" sends the rest)",
          problem_,
          goes_on
              ? fmt::format("Forwarding goes on for {} minutes unless a scheduler ends it; later, ",
                            forwarder_timeout / 1min)
              : "",
          shell_words({"--live", plan_.settings.live, plan_.folder}))};
}

}  // namespace jobwatt::measure
