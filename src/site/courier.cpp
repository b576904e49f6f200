#include "site/courier.hpp"

#include <sys/sendfile.h>
#include <unistd.h>

#include <set>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "site/gathering.hpp"
#include "site/log.hpp"
#include "site/node_spool.hpp"
#include "site/user_records.hpp"

namespace jobwatt {
namespace {

/// It appears whole or not at all, and is on storage before the spool's copy goes.
void copy_as(const UserIds& user, const fs::path& from, const fs::path& to) {
  const Descriptor source = Descriptor::open(from, O_RDONLY | O_NOFOLLOW);
  if (!source) throw Error(cannot("read", from));
  const ActingAs acting(user);
  make_folder(to.parent_path());
  const fs::path draft = to.parent_path() / fmt::format(".{}.part", to.filename().native());
  const Descriptor copy = Descriptor::open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
  ssize_t count = copy ? 1 : -1;
  while (count > 0) count = ::sendfile(copy.get(), source.get(), nullptr, 1U << 30);
  if (count == 0 && ::fdatasync(copy.get()) == 0 && ::rename(draft.c_str(), to.c_str()) == 0)
    return;
  const std::string problem = cannot("write", to);
  ::unlink(draft.c_str());
  throw Error(problem);
}

void deliver(const Site& site, const UserIds& user, const SpooledJob& spooled, const SiteJob& job) {
  const GatheredJob gathered(site, job.key());
  const fs::path arrival = gathered.arrivals() / short_node_name(site.node);
  bool has_arrived = false;
  offer_gather_dir(site, user);
  {
    const ActingAs acting(user);
    prepare_gathering(site);
    gathered.make();
    has_arrived = is_there(arrival);
  }
  // By name a recording comes before its summary, which counts only if it is the newer.
  for (const std::string& run : list_folder(spooled.runs())) {
    for (const std::string& name : list_folder(spooled.runs() / run)) {
      if (!name.starts_with('.'))
        copy_as(user, spooled.runs() / run / name, gathered.runs() / run / name);
    }
  }
  if (!has_arrived) copy_as(user, spooled.note(), arrival);
  const ActingAs acting(user);
  leave_note(gathered.pending);
}

bool is_first_node(const Site& site, const SiteJob& job) {
  const std::vector<std::string> nodes = job.nodes();
  return nodes.size() < 2 || short_node_name(nodes.front()) == short_node_name(site.node);
}

/// False if it has to stay in the spool.
bool dispatch_job(const Site& site, const SpooledJob& spooled, const SiteJob& job) {
  const UserIds user = UserIds::of(site.gather_user);
  if (!is_there(spooled.delivered())) deliver(site, user, spooled, job);
  // A `finish` that is root writes them itself.
  if (!site.writes_for_users() || user.uid == 0 || !is_first_node(site, job)) return true;
  leave_note(spooled.delivered());
  fs::remove_all(spooled.runs());
  return write_user_records(site, user, job);
}

/// Each problem is logged once, however often it is met.
bool sweep_once(const Site& site, std::set<std::string>& logged) {
  // Where the shared file system hangs, one process hangs with it.
  const Descriptor sweeping = take_lock(site.spool() / "sweep.lock", Lock::exclusive, after(60s));
  bool is_done = static_cast<bool>(sweeping);
  for (const SpooledJob& spooled : sweeping ? spooled_jobs(site) : std::vector<SpooledJob>()) {
    const auto job = SiteJob::load(spooled.note());
    const Descriptor claimed = job ? spooled.claim(after(0s)) : Descriptor();
    if (!claimed) continue;
    try {
      if (dispatch_job(site, spooled, *job)) {
        spooled.remove();
        continue;
      }
    } catch (const std::exception& error) {
      const std::string line =
          fmt::format("job {}: {}; it waits in the spool", job->key(), error.what());
      if (logged.insert(line).second) log_line(line);
    }
    is_done = false;
  }
  trim_spool(site);
  return is_done;
}

}  // namespace

bool sweep_node(const Site& site) {
  std::set<std::string> logged;
  return sweep_once(site, logged);
}

void keep_sweeping_node(const Site& site) {
  std::set<std::string> logged;
  if (sweep_once(site, logged)) return;
  // The one that is at it already may be about to stop, or slow by now.
  const auto is_done = [&] { return sweep_once(site, logged); };
  if (poll_until(after(5s), 500ms, is_done)) return;
  const Descriptor turn = take_lock(site.spool() / "retry.lock", Lock::exclusive, after(30s));
  if (turn) poll_until(after(10min), 10s, is_done);
}

void make_way_for(const Site& site, const SiteJob& job) {
  const ActingAs acting(UserIds::of(site.gather_user));
  const GatheredJob gathered(site, job.key());
  const auto earlier = SiteJob::load(gathered.note());
  // If it has just ended it is this job, and a short one.
  if (!earlier || !is_there(gathered.finished()) || earlier->time("ended") > job.time("began"))
    return;
  ::rename(gathered.folder.c_str(), (gathered.folder.native() + '~' + random_hex(8)).c_str());
}

}  // namespace jobwatt
