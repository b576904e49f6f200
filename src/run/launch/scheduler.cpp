#include "run/launch/scheduler.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/host_list.hpp"
#include "base/ids.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace jobwatt::run {
namespace {

std::optional<int> slurm_gpus(const Environment& environment, bool in_step) {
  const auto ids = environment.find(in_step ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS");
  const auto listed = ids ? std::optional(static_cast<int>(split(*ids, ',').size())) : std::nullopt;
  return std::max(environment.integer("SLURM_GPUS_ON_NODE"), listed);
}

std::optional<std::int64_t> slurm_memory_bytes(const Environment& environment) {
  const auto number = [&](std::string_view name) -> std::int64_t {
    return std::max(environment.integer(name).value_or(0), 0);
  };
  std::int64_t mib = number("SLURM_MEM_PER_NODE");
  if (mib == 0) mib = number("SLURM_MEM_PER_CPU") * number("SLURM_CPUS_ON_NODE");
  // With --mem=0 the job has all of it, and has not asked for any amount.
  return mib > 0 && mib < std::int64_t{1} << 40 ? std::optional(mib << 20) : std::nullopt;
}

/// Slurm's variables cannot tell: a batch script inherits those of the step that submitted it, and
/// every step started from "srun --pty bash" inherits those of a terminal.
bool is_script_or_shell(const Environment& environment) {
  // Where other users' processes are hidden, only the cgroup shows it.
  if (contains(read_file("/proc/self/cgroup").value_or(""), "/step_batch")) return true;
  bool is_task_itself = true;
  for (const pid_t ancestor : ancestors_of(getpid())) {
    const std::string title = command_line_of(ancestor);  // "slurmstepd: [4711.batch]"
    if (title.starts_with("slurmstepd:")) {
      if (contains(title, ".batch")) return true;
      break;
    }
    is_task_itself = false;
  }
  return environment.has("SLURM_PTY_PORT") && !is_task_itself && Descriptor::open("/dev/tty");
}

/// Makes one job of a heterogeneous job's components. In a step, the nodes stay those of the step.
void join_components(const Environment& environment, SchedulerJob& job) {
  std::vector<JobComponent> components;
  std::vector<std::string> node_lists;
  int nodes = 0;
  for (int group = 0; group < environment.integer("SLURM_HET_SIZE"); ++group) {
    // An srun that makes its own allocation sets only the older names.
    const auto variable = [&](std::string_view name) {
      return environment.find(fmt::format("SLURM_{}_HET_GROUP_{}", name, group))
          .value_or(environment.text(fmt::format("SLURM_{}_PACK_GROUP_{}", name, group)));
    };
    if (variable("JOB_ID").empty()) return;
    node_lists.push_back(variable("JOB_NODELIST"));
    components.push_back(
        {variable("JOB_ID"), static_cast<int>(expand_host_list(node_lists.back()).size())});
    nodes += components.back().nodes;
  }
  // A job that was submitted from a heterogeneous one inherits these variables.
  if (std::ranges::count(components, job.id, &JobComponent::id) == 0) return;
  job.id = components.front().id;
  job.components = std::move(components);
  if (job.step) return;
  job.nodes = nodes;
  job.node_list = join(node_lists, ",");
}

SchedulerJob slurm_job(const Environment& environment) {
  SchedulerJob job{.scheduler = "slurm",
                   .cluster = environment.text("SLURM_CLUSTER_NAME"),
                   .id = environment.text("SLURM_JOB_ID"),
                   .restart = environment.integer("SLURM_RESTART_COUNT").value_or(0),
                   .nodes = environment.integer("SLURM_JOB_NUM_NODES"),
                   .node_list = environment.text("SLURM_JOB_NODELIST"),
                   .cpus_here = environment.integer("SLURM_CPUS_ON_NODE"),
                   .memory_bytes_here = slurm_memory_bytes(environment),
                   .on_allocated_node = environment.has("SLURMD_NODENAME")};
  // The ids of the batch and interactive steps are too large for an int.
  job.step = environment.integer("SLURM_STEP_ID");
  if (job.step && (*job.step < 0 || is_script_or_shell(environment))) job.step.reset();
  if (const std::string names = environment.text("SLURM_EXPORT_ENV");
      std::ranges::count(split(names, ','), "ALL") == 0) {
    job.exported = names;
  }
  join_components(environment, job);
  job.gpus_here = slurm_gpus(environment, job.step.has_value());
  if (environment.has("SLURM_ARRAY_TASK_ID")) {
    job.array_task =
        environment.text("SLURM_ARRAY_JOB_ID") + '_' + environment.text("SLURM_ARRAY_TASK_ID");
  }
  return job;
}

SchedulerJob pbs_job(const Environment& environment) {
  // "4711.server.example.org"
  const std::string id = environment.text("PBS_JOBID");
  const auto dot = std::min(id.find('.'), id.size());
  const std::string listing = read_file(environment.text("PBS_NODEFILE")).value_or("");
  const auto lines = split(trim(listing), '\n');
  const std::set<std::string_view> hosts(lines.begin(), lines.end());
  SchedulerJob job{.scheduler = "pbs",
                   .cluster = id.substr(std::min(dot + 1, id.size())),
                   .id = id.substr(0, dot)};
  if (!hosts.empty()) job.nodes = static_cast<int>(hosts.size());
  return job;
}

SchedulerJob lsf_job(const Environment& environment) {
  SchedulerJob job{.scheduler = "lsf", .id = environment.text("LSB_JOBID")};
  // The tasks of an array all have the array's id.
  if (const int index = environment.integer("LSB_JOBINDEX").value_or(0); index > 0) {
    job.array_task = job.id = fmt::format("{}_{}", job.id, index);
  }
  const std::string pairs = environment.text("LSB_MCPU_HOSTS");
  std::set<std::string_view> hosts;
  for (std::string_view rest = trim(pairs); !rest.empty(); take_word(rest))
    hosts.insert(take_word(rest));
  if (!hosts.empty()) job.nodes = static_cast<int>(hosts.size());
  return job;
}

}  // namespace

SchedulerJob SchedulerJob::of(const Environment& environment) {
  if (environment.has("SLURM_JOB_ID")) return slurm_job(environment);
  if (environment.has("PBS_JOBID")) return pbs_job(environment);
  if (environment.has("LSB_JOBID")) return lsf_job(environment);
  return {};
}

std::string SchedulerJob::key() const {
  if (!exists()) return {};
  std::string text = scheduler;
  if (!cluster.empty()) text += '-' + to_identifier(cluster, 12);
  text += '-' + to_identifier(id, 16);
  return restart > 0 ? fmt::format("{}-r{}", text, restart) : text;
}

}  // namespace jobwatt::run
