#include "run/launch/slurm_poller.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/host_list.hpp"
#include "base/process.hpp"
#include "base/slurm.hpp"
#include "base/text.hpp"
#include "recording/slurm_energy.hpp"

namespace jobwatt::run {
namespace {

constexpr Nanos poll_period = 1min;

/// A step that lasts through the run, and has just its nodes.
struct PolledStep {
  std::string id;  ///< Empty if there is none, so that one has to be started.
  int nodes = 1;
  std::string node_list;
};

std::optional<PolledStep> step_to_poll(const RunMembership& membership, const NodeAgents* agents,
                                       const SlurmConf& conf, const Environment& environment) {
  const SchedulerJob& job = membership.job;
  if (agents) return PolledStep{agents->step(), job.nodes.value_or(1)};
  const std::optional<Launch>& launch = membership.launch;
  const std::optional<int> nodes = launch && job.nodes != 1 ? launch->nodes : 1;
  if (!nodes || !job.on_allocated_node) return std::nullopt;
  if (nodes == 1) {
    const bool is_interactive = environment.text("SLURM_STEP_ID") == "4294967290";
    if (job.step) return PolledStep{std::to_string(*job.step)};
    return PolledStep{is_interactive ? "interactive" : "batch"};
  }
  // The ranks' own step will not do, since it leaves other nodes before the last answer comes.
  const std::string flags = lower_case(conf.value("prologflags"));
  if (nodes == job.nodes) {
    const bool has_extern = contains(flags, "contain") || contains(flags, "x11");
    return PolledStep{has_extern ? "extern" : "", *nodes, job.node_list};
  }
  if (launch->node_list.empty()) return std::nullopt;
  return PolledStep{"", *nodes, launch->node_list};
}

/// Keeps a script of many short runs to one question a minute, after its first few. Only such runs
/// leave the file, whose time lies a minute further ahead for each.
class ShortRunLimit {
 public:
  ShortRunLimit(const SchedulerJob& job, const Environment& environment)
      : path_(fs::path(environment.find("TMPDIR").value_or("/tmp")) /
              fmt::format(".jobwatt-{}-{}", geteuid(), job.key())) {}

  bool is_reached() const {
    return paid_until() > std::chrono::system_clock::now() + 2 * poll_period;
  }

  void count_run() const {
    const timespec time{.tv_sec = (paid_until() + poll_period).time_since_epoch() / 1s};
    const Descriptor file =
        Descriptor::open(path_, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0600);
    ::futimens(file.get(), std::array{time, time}.data());
  }

 private:
  WallTime paid_until() const {
    struct stat status{};
    const bool is_ours = ::lstat(path_.c_str(), &status) == 0 && status.st_uid == geteuid();
    return std::max<WallTime>(std::chrono::system_clock::now(),
                              is_ours ? to_wall_time(status.st_mtim) : WallTime());
  }

  fs::path path_;
};

/// A failure leaves out one reading, and the next bridges it.
void poll_once(const PolledStep& step, const fs::path& folder, recording::SlurmEnergy& energy) try {
  const std::string id = energy.job_id + '.' + step.id;
  const WallTime asked = std::chrono::system_clock::now();
  const auto rows = ask_slurm({"sstat", "--jobs=" + id}, {"ConsumedEnergyRaw", "Nodelist"});
  if (rows.size() != 1 || !slurm_joules(rows[0][0])) return;
  // The sum lacks the nodes that did not answer.
  std::vector<std::string> hosts = expand_host_list(rows[0][1]);
  if (std::ssize(hosts) != step.nodes) return;
  energy.hosts = std::move(hosts);
  energy.readings.push_back(
      {asked + (std::chrono::system_clock::now() - asked) / 2, *slurm_joules(rows[0][0])});
  if (energy.readings.size() > 1) write_slurm_energy(folder, id, energy);
} catch (const Error&) {
  return;
}

/// Until the wrapper shuts its end of the socket down, or dies.
void poll_until_end(PolledStep step, const RunMembership& membership, const std::string& plugin,
                    const std::string& token, const ShortRunLimit& limit, int wrapper) {
  if (limit.is_reached() && await_readable(wrapper, after(poll_period))) return;
  const Deadline resolvable = after(recording::shortest_slurm_run);
  std::optional<NodeAgents> own_step;
  if (step.id.empty()) {
    SchedulerJob part = membership.job;
    part.nodes = step.nodes;
    part.node_list = step.node_list;
    step.id = own_step.emplace(part, token).step();
    if (step.id.empty()) return;
  }
  recording::SlurmEnergy energy{plugin, membership.job.id};
  do {
    poll_once(step, membership.plan.folder, energy);
  } while (!await_readable(wrapper, after(poll_period)));
  if (!passed(resolvable)) {
    limit.count_run();
  } else if (!energy.readings.empty()) {
    poll_once(step, membership.plan.folder, energy);
  }
  // Slurm is slow to end a step whose srun was killed, as this one would be with the rank's step.
  if (own_step) own_step->dismiss(after(1s));
}

}  // namespace

SlurmPoller::SlurmPoller(const RunMembership& membership, const NodeAgents* agents,
                         const std::function<std::string()>& token,
                         const Environment& environment) {
  const SchedulerJob& job = membership.job;
  if (!membership.leads || job.scheduler != "slurm" || !job.components.empty() ||
      !measure::source_is_wanted(membership.plan.settings, recording::slurm_source))
    return;
  const SlurmConf conf = SlurmConf::find(environment);
  if (!recording::slurm_device(conf.energy_plugin())) return;
  const std::optional<PolledStep> step = step_to_poll(membership, agents, conf, environment);
  auto ends = socket_pair(SOCK_STREAM);
  if (!step || !ends.first) return;
  const std::string for_agents = token();
  const auto poll = [&] {
    poll_until_end(*step, membership, conf.energy_plugin(), for_agents,
                   ShortRunLimit(job, environment), ends.second.get());
  };
  if (spawn_detached("slurm", {ends.second.get()}, poll)) socket_ = std::move(ends.first);
}

void SlurmPoller::finish() {
  if (!socket_) return;
  ::shutdown(socket_.get(), SHUT_WR);
  await_readable(socket_.get(),
                 after(BootClock::now() - start_ < recording::shortest_slurm_run ? 50ms : 1s));
  socket_.close();
}

}  // namespace jobwatt::run
