#include "site/hooks/job_monitor.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/packet_socket.hpp"
#include "site/hooks/hook.hpp"
#include "site/hooks/log.hpp"
#include "site/hooks/monitor_protocol.hpp"
#include "site/hooks/node_spool.hpp"
#include "site/hooks/publisher.hpp"
#include "site/hooks/site_execution.hpp"

namespace jobwatt::site {
namespace {

constexpr Nanos spool_check_period = 30s;
constexpr int max_publishers = 5;

fs::path monitor_socket(const Site& site, const SiteJob& job) {
  return site.job_sockets() / job.socket_name();
}

class JobMonitor {
 public:
  JobMonitor(const Site& site, const SiteJob& job, const Descriptor& lock, Descriptor listener)
      : site_(site), job_(job), lock_(lock), listener_(std::move(listener)) {
    const Deadline deadline = after(site.settings.start_wait);
    execution_.emplace(site, job, job.run(),
                       recording::Execution{.role = recording::Role::node_only});
    renew_lease();
    execution_->prepare(deadline);
    execution_->begin();
  }

  void serve() {
    for (Deadline next_check = after(1s); listener_;) {
      std::array<pollfd, 3> watched{{{listener_.get(), POLLIN},
                                     {lease_.get(), POLLIN},
                                     {execution_ ? execution_->link().fd() : -1, POLLIN}}};
      poll(watched.data(), watched.size(), milliseconds_until(next_check));
      if (watched[1].revents != 0) renew_lease();
      if (watched[2].revents != 0) execution_->link().handle_events();
      if (Descriptor peer = accept_from(listener_)) handle_command(peer);
      if (!passed(next_check)) continue;
      check_spool();
      next_check = after(spool_check_period);
    }
  }

 private:
  void renew_lease() {
    lease_.close();
    if (++publishers_ > max_publishers) return;
    attempt("job " + job_.key(), [&] { lease_ = lease_readings(site_, job_.uid()); });
  }

  void handle_command(Descriptor& peer) {
    const KeyValues order = KeyValues::parse(receive_packet(peer, after(1s)).value_or(""));
    if (order.text("order") == site_order::epilog) close(peer);
    if (order.text("order") != site_order::step || !execution_) return;
    attempt("job " + job_.key(), [&] {
      spawn_site_helper("step", {peer.get(), lock_.get(), monitor_alive_.second.get()},
                        [&] { monitor_step(site_, job_, order, peer, monitor_alive_.second); });
    });
  }

  void close(Descriptor& epilog) {
    ::unlink(monitor_socket(site_, job_).c_str());
    listener_.close();
    lease_.close();
    if (execution_) execution_->end({.time = BootClock::now()});
    monitor_alive_.first.close();
    send_packet(epilog, job_.key());
    receive_packet(epilog, after(site_.hook_limit));
    if (execution_) execution_->await_recording();
    execution_.reset();
  }

  void check_spool() {
    if (!execution_ || !spool_limits(site_).is_too_large(trim_spool(site_))) return;
    const std::string message =
        "running jobs have filled the spool up to spool-max-mib, so the recording ends here";
    log_for_job(job_.key(), message);
    execution_->link().warn({"spool-full"_warning, message});
    execution_->end({.time = BootClock::now(), .lost = true});
    monitor_alive_.first.close();
    execution_.reset();
  }

  const Site& site_;
  const SiteJob& job_;
  const Descriptor& lock_;
  Descriptor listener_;
  Descriptor lease_;
  int publishers_ = 0;
  /// Step monitors have the second end, and give up when the first closes.
  std::pair<Descriptor, Descriptor> monitor_alive_ = packet_pair();
  std::optional<SiteExecution> execution_;
};

}  // namespace

void start_job_monitor(const Site& site, const SiteJob& job, const Descriptor& lock) {
  Descriptor listener = listen_at(monitor_socket(site, job), 0600);
  if (!listener) throw Error(cannot("listen at", monitor_socket(site, job)));
  auto ready = packet_pair();
  spawn_site_helper("job", {listener.get(), lock.get(), ready.second.get()}, [&] {
    JobMonitor monitor(site, job, lock, std::move(listener));
    ready.second.close();
    monitor.serve();
  });
  ready.second.close();
  // The job monitor keeps to start-wait, unless the node is too busy to run it.
  await_readable(ready.first.get(), after(site.settings.start_wait + 1s));
}

std::optional<EndedJobMonitor> end_job_monitor(const Site& site, const SiteJob& job) {
  Descriptor connection = connect_to(monitor_socket(site, job));
  if (!connection) {
    ::unlink(monitor_socket(site, job).c_str());  // of one that was killed
    return std::nullopt;
  }
  send_packet(connection, KeyValues{{{"order", std::string(site_order::epilog)}}}.format());
  const auto key = receive_packet(connection, after(site.hook_limit / 2));
  if (!key) log_for_job(job.key(), "its jw-job process does not answer");
  return EndedJobMonitor{std::move(connection), key.value_or(job.key())};
}

}  // namespace jobwatt::site
