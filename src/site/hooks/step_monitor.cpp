
#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <list>
#include <set>

#include "base/host_list.hpp"
#include "base/packet_socket.hpp"
#include "base/text.hpp"
#include "site/hooks/job_monitor.hpp"
#include "site/hooks/monitor_protocol.hpp"
#include "site/hooks/site_execution.hpp"

namespace jobwatt::site {
namespace {

// A step's nodes and GPUs are known only from its environment, which its user can write. So they
// count only as far as they are the job's.

std::string nodes_of_step(const SiteJob& job, const KeyValues& order) {
  const std::vector<std::string> of_job = job.nodes();
  const std::set<std::string_view> allowed(of_job.begin(), of_job.end());
  const std::vector<std::string> named = expand_host_list(order.text("nodes"));
  const bool fits =
      std::ssize(named) == order.integer("node-count") &&
      std::ranges::all_of(named, [&](const auto& name) { return allowed.contains(name); });
  return fits ? order.text("nodes") : "";
}

std::optional<std::string> gpus_of_step(const SiteJob& job, const KeyValues& order) {
  const std::string of_job = job.text("gpus");
  if (of_job.empty()) return std::nullopt;
  const std::string named = order.text("gpus");
  std::vector<std::string> both;
  for (const std::string_view gpu : split(of_job, ',')) {
    if (std::ranges::count(split(named, ','), gpu) > 0) both.emplace_back(gpu);
  }
  return both.empty() ? "none" : join(both, ",");
}

std::optional<recording::RunInfo> own_run(const Site& site, const SiteJob& job,
                                          const KeyValues& order) {
  const auto step = parse_integer(order.text("step"));
  if (!site.settings.step_records || !(step >= 0 && step < steps_with_apid)) return std::nullopt;
  recording::RunInfo run = job.run_of_step(*step);
  run.command = {order.text("command")};
  run.name = fs::path(order.text("command")).filename();
  run.launcher = "slurm";
  run.nodes = order.integer("node-count");
  run.node_list = nodes_of_step(job, order);
  return run;
}

recording::ExecutionEnd ending_in(const KeyValues& order) {
  const auto number = [&](std::string_view name) {
    return std::max<std::int64_t>(parse_integer(order.text(name)).value_or(0), 0);
  };
  recording::TaskTotals tasks{.user_us = number("user-us"),
                              .system_us = number("system-us"),
                              .max_rss_bytes = number("max-rss-bytes"),
                              .read_bytes = number("read-bytes"),
                              .written_bytes = number("written-bytes"),
                              .minor_faults = number("minor-faults"),
                              .major_faults = number("major-faults")};
  recording::ExecutionEnd ending{.time = BootClock::now(), .usage = tasks.usage()};
  const std::string statuses = order.text("statuses");
  int worst = -1;
  for (std::string_view rest = statuses; const auto status = parse_integer<int>(take_word(rest));) {
    tasks.add_ending(*status);
    const bool killed = WIFSIGNALED(*status);
    worst = std::max(worst, killed ? 256 + WTERMSIG(*status) : WEXITSTATUS(*status));
  }
  if (worst >= 0) (worst < 256 ? ending.exit_code : ending.signal) = worst % 256;
  ending.tasks = std::move(tasks);
  return ending;
}

recording::ExecutionEnd await_step_end(Descriptor& stepd, const Descriptor& monitor_alive,
                                       std::list<SiteExecution>& executions) {
  for (;;) {
    std::vector<pollfd> watched{{stepd.get(), POLLIN}, {monitor_alive.get(), POLLIN}};
    for (SiteExecution& execution : executions) watched.push_back({execution.link().fd(), POLLIN});
    poll(watched.data(), watched.size(), -1);
    const KeyValues order = KeyValues::parse(receive_packet(stepd, after(0s)).value_or(""));
    if (order.text("order") == site_order::end) return ending_in(order);
    if (!stepd || watched[1].revents != 0) return {.time = BootClock::now(), .lost = true};
    for (SiteExecution& execution : executions) execution.link().handle_events();
  }
}

}  // namespace

void monitor_step(const Site& site, const SiteJob& job, const KeyValues& order, Descriptor& stepd,
                  const Descriptor& monitor_alive) {
  const std::optional<recording::RunInfo> run = own_run(site, job, order);
  const Nanos longest = (run ? site.staging_time() : 0s) + site.settings.start_wait + 2s;
  const auto ask_for_time = [&] { send_packet(stepd, std::to_string(longest / 1ms)); };
  ask_for_time();
  if (run) stage_run_before(site, *run);

  const Deadline deadline = after(site.settings.start_wait);
  const recording::Execution execution{.pid = peer_of(stepd.get()).value_or(ucred{}).pid,
                                       .launch = order.text("step")};
  std::list<SiteExecution> executions;
  if (run) executions.emplace_back(site, job, *run, execution, gpus_of_step(job, order));
  executions.emplace_back(site, job, job.run(), execution);
  for (SiteExecution& each : executions) each.prepare(deadline);
  for (SiteExecution& each : executions) each.begin();
  send_packet(stepd, site_order::ok);

  const recording::ExecutionEnd ending = await_step_end(stepd, monitor_alive, executions);
  ask_for_time();
  for (SiteExecution& each : executions) each.end(ending);
  if (run) stage_run_after(site, job, *run);
  send_packet(stepd, site_order::ok);
  for (const SiteExecution& each : executions) each.await_recording();
}

}  // namespace jobwatt::site
