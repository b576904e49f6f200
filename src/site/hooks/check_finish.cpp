#include <algorithm>

#include <fmt/format.h>

#include "base/host_list.hpp"
#include "base/units.hpp"
#include "site/hooks/findings.hpp"
#include "site/hooks/gather_dir.hpp"

// Slurm 22.05 runs an EpilogSlurmctld only if it had one when slurmctld started, but shows a new
// one after "scontrol reconfigure". So only what `finish` leaves behind proves that it runs.

namespace jobwatt::site {
namespace {

/// The age of what has not happened.
constexpr Nanos never = Nanos::max();
/// Slurm starts `finish` together with the nodes' epilogs, and its first act is to save the job.
constexpr Nanos finish_late = 10s;

struct FinishHistory {
  Nanos since_last = never;
  /// The jobs that all their nodes have delivered and that have had no `finish`, each with the time
  /// since the last delivery.
  std::vector<std::pair<GatheredJob, Nanos>> missed;
};

/// Nothing while a node has yet to deliver, since the job may be running.
std::optional<Nanos> time_since_delivery(const GatheredJob& gathered) {
  const std::vector<std::string> nodes = gathered.arrived_nodes();
  if (nodes.empty()) return std::nullopt;
  const auto job = SiteJob::load(gathered.arrivals() / nodes.front());
  if (!job || !gathered.missing_nodes(*job).empty()) return std::nullopt;
  return age_of(gathered.arrivals());
}

FinishHistory read_finish_history(const Site& site) {
  FinishHistory history;
  for (const std::string& key : list_folder(site.gather_dir / "jobs")) {
    const GatheredJob gathered(site, key);
    if (const auto finished = age_of(gathered.job_file())) {
      history.since_last = std::min(history.since_last, *finished);
    } else if (const auto delivered = time_since_delivery(gathered); delivered > finish_late) {
      history.missed.emplace_back(gathered, *delivered);
    }
  }
  return history;
}

/// It writes its pid file when it starts, and not when it is reconfigured.
Nanos time_since_slurmctld_started(const SlurmConf& slurm) {
  if (slurm.path().empty()) return never;
  const std::string named = slurm.value("slurmctldpidfile");
  return age_of(named.empty() ? "/var/run/slurmctld.pid" : named).value_or(never);
}

Nanos time_since_conf_changed(const SlurmConf& slurm) {
  std::vector<std::string> files = slurm.all("include");
  files.push_back(slurm.path());
  Nanos least = never;
  for (const std::string& file : files) {
    std::error_code absent;
    least = std::min(least, age_of(fs::canonical(file, absent)).value_or(never));
  }
  return least;
}

}  // namespace

void check_finish(const Site& site, Findings& findings) {
  const FinishHistory history = read_finish_history(site);
  const Nanos since_start = time_since_slurmctld_started(site.slurm);
  std::vector<std::string> unexplained;  // no restart and no `finish` has come after them
  std::vector<std::string> waiting;
  for (const auto& [gathered, age] : history.missed) {
    const std::string key = gathered.folder.filename();
    if (age < std::min(since_start, history.since_last)) unexplained.push_back(key);
    if (path_exists(gathered.pending)) waiting.push_back(key);
  }

  const char* cause = R"("scontrol reconfigure" does not activate a new EpilogSlurmctld)";
  if (!unexplained.empty()) {
    const std::string remedy =
        site.slurm.path().empty() ? R"(have the scheduler run "jobwatt site finish" after each job)"
                                  : fmt::format("{}, so restart slurmctld", cause);
    findings.fail("finish",
                  fmt::format("it did not run after {}; {}", name_a_few(unexplained), remedy));
  } else if (since_start != never && history.since_last > since_start &&
             time_since_conf_changed(site.slurm) < since_start) {
    findings.warn("finish",
                  fmt::format("it has not run since slurmctld started, and slurm.conf has changed "
                              "since then; {}, so restart slurmctld, or run a job and check again",
                              cause));
  } else if (!waiting.empty()) {
    findings.warn(
        "finish",
        fmt::format(R"(it did not run after {}; an hour after such a job's end, the next )"
                    R"(finish or "jobwatt site sweep" stores it)",
                    name_a_few(waiting)));
  } else if (history.since_last == never) {
    findings.ok("finish", "no job has ended without it");
  } else {
    findings.ok("finish",
                fmt::format("it last ran {} ago",
                            format_seconds(std::max(to_seconds(history.since_last), 0.0))));
  }
}

}  // namespace jobwatt::site
