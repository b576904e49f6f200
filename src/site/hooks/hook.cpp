#include "site/hooks/hook.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/packet_socket.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "site/hooks/log.hpp"

namespace jobwatt::site {
namespace {

// Until the settings say otherwise; they may be on a file system that hangs.
constexpr Nanos settings_timeout = 4s;

// The first letter of a packet from the worker.
constexpr char limit_mark = 'L';
constexpr char message_mark = 'M';
constexpr char release_mark = 'R';

void work_for_hook(HookCall& call, HookWork work, Descriptor& channel) {
  listen_to_log([&](std::string_view text) {
    send_packet(channel, fmt::format("{}{}", message_mark, text));
  });
  const Release release = [&] {
    send_packet(channel, std::string(1, release_mark));
    listen_to_log({});
    channel.close();
  };
  attempt("", [&] {
    if (call.flags.has("job-id")) call.inputs.environment = {};
    if (call.inputs.config_file) call.inputs.config_file = fs::absolute(*call.inputs.config_file);
    reset_process_state();
    const Site site(call.inputs);
    send_packet(channel, fmt::format("{}{}", limit_mark, site.hook_limit.count()));
    call.flags.entries.merge(facts_from_slurm(call.inputs.environment).entries);
    const SiteJob job(call.flags);
    attempt("job " + job.key(), [&] { work(site, job, release); });
  });
  release();
}

}  // namespace

void run_hook(HookCall call, HookWork work) {
  std::signal(SIGPIPE, SIG_IGN);  // nobody need be reading our messages
  const Deadline began = after(0s);
  auto ends = packet_pair();
  spawn_site_helper("hook", {ends.second.get()}, [&] { work_for_hook(call, work, ends.second); });
  ends.second.close();
  Deadline deadline = began + settings_timeout;
  while (const auto packet = receive_packet(ends.first, deadline)) {
    const std::string_view rest = std::string_view(*packet).substr(1);
    if (packet->front() == release_mark) return;
    if (packet->front() == message_mark) print_message(rest);
    if (packet->front() == limit_mark) deadline = began + Nanos(parse_integer(rest).value_or(0));
  }
  print_message(ends.first ? "the hook's time is up, so the scheduler goes on without it"
                           : "the hook's process has died");
}

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread
void reset_process_state() {
  if (::chdir("/") != 0) throw Error(cannot("enter", "/"));
  ::umask(077);
  ::clearenv();
  ::setenv("PATH", run::system_path, 1);
}
// NOLINTEND(concurrency-mt-unsafe)

void spawn_site_helper(std::string_view role, std::initializer_list<int> kept,
                       const std::function<void()>& body) {
  const auto in_helper = [&] {
    for (const int signal : {SIGPIPE, SIGCHLD, SIGALRM}) std::signal(signal, SIG_DFL);
    unblock_all_signals();
    listen_to_log({});
    attempt(role, body);
  };
  if (!spawn_detached(role, kept, in_helper))
    throw Error(cannot("start", fmt::format("jw-{}", role)));
}

}  // namespace jobwatt::site
