#include "site/hooks/spool_upload.hpp"

#include <sys/sendfile.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "run/plugins/post_processing.hpp"
#include "site/hooks/gather_dir.hpp"
#include "site/hooks/log.hpp"
#include "site/hooks/node_spool.hpp"

namespace jobwatt::site {
namespace {

/// It appears whole or not at all, and is on storage before the spool's copy goes.
void copy_as(const run::UserIds& user, const fs::path& from, const fs::path& to) {
  const Descriptor source = Descriptor::open(from, O_RDONLY | O_NOFOLLOW);
  if (!source) throw Error(cannot("read", from));
  const run::ActingAs acting(user);
  make_folder(to.parent_path());
  AtomicFile copy(to, 0600);
  ssize_t count = copy.file() ? 1 : -1;
  while (count > 0) count = ::sendfile(copy.file().get(), source.get(), nullptr, 1U << 30);
  if (count != 0 || ::fdatasync(copy.file().get()) != 0 || !copy.commit()) {
    throw Error(cannot("write", to));
  }
}

void deliver(const Site& site, const run::UserIds& user, const SpooledJob& spooled,
             const SiteJob& job) {
  const GatheredJob gathered(site, job.key());
  const fs::path arrival = gathered.arrivals() / short_node_name(site.node);
  bool has_arrived = false;
  make_gather_dir_for(site, user);
  {
    const run::ActingAs acting(user);
    prepare_gather_dir(site);
    gathered.make();
    has_arrived = path_exists(arrival);
  }
  // By name a recording comes before its summary, which counts only if it is the newer.
  for (const std::string& run : list_folder(spooled.runs())) {
    for (const std::string& name : list_folder(spooled.runs() / run)) {
      if (!name.starts_with('.'))
        copy_as(user, spooled.runs() / run / name, gathered.runs() / run / name);
    }
  }
  if (!has_arrived) copy_as(user, spooled.job_file(), arrival);
  const run::ActingAs acting(user);
  make_empty_file(gathered.pending);
}

bool is_first_node(const Site& site, const SiteJob& job) {
  const std::vector<std::string> nodes = job.nodes();
  return nodes.size() < 2 || short_node_name(nodes.front()) == short_node_name(site.node);
}

/// Writes the output "user" for a `finish` that was not root. False if `finish` is yet to make the
/// records. Throws Error.
bool write_user_records(const Site& site, const SiteJob& job) {
  const run::UserIds gather_user = run::UserIds::of(site.gather_user);
  const GatheredJob gathered(site, job.key());
  std::vector<std::string> runs;
  {
    const run::ActingAs acting(gather_user);
    if (!path_exists(gathered.concluded())) return false;
    runs = list_folder(gathered.for_user());
  }
  // The job's own come last, as in the other outputs.
  std::ranges::stable_partition(runs, [&](const std::string& run) { return run != job.key(); });
  run::PluginSet only_user = site.plugins;
  std::erase_if(only_user.outputs, std::not_fn(is_user_output));
  for (const std::string& run : runs) {
    KeyValues facts;
    recording::PluginResults results;
    {
      const run::ActingAs acting(gather_user);
      facts = KeyValues::parse(read_file(gathered.for_user() / run).value_or(""));
      if (::unlink((gathered.for_user() / run).c_str()) != 0) continue;
      results = recording::read_plugin_results(gathered.runs() / run);
    }
    // The user and the job id come from this node's own job file, which only root can write.
    const run::JobIdentity identity{job.uid(), facts.text("apid"), job.text("job-id"),
                                    facts.text("cmdname")};
    for (const recording::PluginProblem& problem :
         write_outputs(only_user, identity, {}, results.data)) {
      log_for_job(run, problem.text());
    }
  }
  return true;
}

/// One pass over the jobs that have ended on this node.
class Sweep {
 public:
  explicit Sweep(const Site& site) : site_(site) {}

  bool operator()() {
    // Where the shared file system hangs, one process hangs with it.
    Descriptor sweeping = take_lock(site_.spool() / "sweep.lock", Lock::exclusive, after(60s));
    if (!sweeping) return false;
    const bool are_delivered = for_ended_jobs(false, &Sweep::dispatch);
    trim_spool(site_);
    // A home folder that hangs must not keep other users' jobs from being delivered.
    sweeping.close();
    return for_ended_jobs(true, &Sweep::write_for_user) && are_delivered;
  }

 private:
  using Step = bool (Sweep::*)(const SpooledJob&, const SiteJob&) const;

  bool for_ended_jobs(bool delivered, Step step) {
    bool is_done = true;
    for (const SpooledJob& spooled : spooled_jobs(site_)) {
      const auto job = SiteJob::load(spooled.job_file());
      if (!job || path_exists(spooled.delivered()) != delivered) continue;
      const Descriptor claimed = spooled.claim(after(0s));
      try {
        // One that is not delivered and cannot be claimed is still running.
        is_done &= claimed ? (this->*step)(spooled, *job) : !delivered;
      } catch (const std::exception& error) {
        const std::string line =
            fmt::format("job {}: {}; it waits in the spool", job->key(), error.what());
        if (logged_.insert(line).second) log_line(line);
        is_done = false;
      }
    }
    return is_done;
  }

  bool dispatch(const SpooledJob& spooled, const SiteJob& job) const {
    const run::UserIds user = run::UserIds::of(site_.gather_user);
    deliver(site_, user, spooled, job);
    // A `finish` that is root writes the user's records itself.
    if (site_.writes_for_users() && user.uid != 0 && is_first_node(site_, job)) {
      make_empty_file(spooled.delivered());
      fs::remove_all(spooled.runs());
    } else {
      spooled.remove();
    }
    return true;
  }

  bool write_for_user(const SpooledJob& spooled, const SiteJob& job) const {
    const bool are_written = write_user_records(site_, job);
    if (are_written) spooled.remove();
    return are_written;
  }

  const Site& site_;
  std::set<std::string> logged_;  ///< Each problem is logged once, however often it is met.
};

}  // namespace

bool sweep_node(const Site& site) { return Sweep(site)(); }

void keep_sweeping_node(const Site& site) {
  Sweep sweep(site);
  // A process that is retrying already may be about to stop, or may retry only rarely by now.
  if (sweep() || poll_until(after(5s), 500ms, std::ref(sweep))) return;
  const Descriptor turn = take_lock(site.spool() / "retry.lock", Lock::exclusive, after(30s));
  if (turn) poll_until(after(10min), 10s, std::ref(sweep));
}

void announce_attempt(const Site& site, const SiteJob& job) {
  const run::ActingAs acting(run::UserIds::of(site.gather_user));
  const GatheredJob gathered(site, job.key());
  const auto earlier = SiteJob::load(gathered.job_file());
  // If it has just ended it is this job, and a short one.
  if (earlier && path_exists(gathered.finished()) && earlier->time("ended") <= job.time("began")) {
    ::rename(gathered.folder.c_str(), (gathered.folder.native() + '~' + random_hex(8)).c_str());
  }
  if (!job.attempt_before()) return;
  prepare_gather_dir(site);
  gathered.make();
}

bool has_begun(const Site& site, const SiteJob& job) {
  if (path_exists(SpooledJob(site, job.key()).job_file())) return true;
  const run::ActingAs acting(run::UserIds::of(site.gather_user));
  return path_exists(GatheredJob(site, job.key()).folder);
}

}  // namespace jobwatt::site
