#include "run/launch/launcher.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/ids.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "recording/header.hpp"
#include "run/launch/hydra.hpp"

namespace jobwatt::run {
namespace {

using KeyFinder = std::string (*)(const Environment&, const SchedulerJob&);

std::string slurm_step_key(const Environment& /*environment*/, const SchedulerJob& job) {
  return job.step ? std::to_string(*job.step) : "";
}

std::string openmpi_key(const Environment& environment, const SchedulerJob& /*job*/) {
  // In Open MPI 4 the namespace varies in only 16 bits; the other is a random key.
  return environment.text("PMIX_NAMESPACE") +
         environment.text("OMPI_MCA_orte_precondition_transports");
}

/// It must stay the same through elastic restarts, which rules out the master's port.
std::string torchrun_key(const Environment& environment, const SchedulerJob& job) {
  std::string run = environment.text("TORCHELASTIC_RUN_ID");
  if (run == "none") run.clear();
  if (job.step && environment.integer("SLURM_STEP_NUM_TASKS") > 1) {
    // Agents that make one world have one id; --standalone ones have a run each.
    return slurm_step_key(environment, job) + ' ' + run;
  }
  if (environment.integer("GROUP_WORLD_SIZE") == 1) {
    // One agent: its log folder, above "attempt_N", or else the process itself.
    const std::string error_file = environment.text("TORCHELASTIC_ERROR_FILE");
    if (const auto attempt = error_file.rfind("/attempt_"); attempt != std::string::npos) {
      return error_file.substr(0, attempt);
    }
    return recording::ProcessIdentity::of(getppid()).key();
  }
  return run.empty() && job.exists() ? environment.text("MASTER_ADDR") : run;
}

struct Launcher {
  std::string_view name;
  std::string_view sign;  ///< A variable that only it sets.
  std::string_view rank;
  std::string_view local_rank;
  std::string_view size;
  std::string_view local_size;
  std::string_view nodes;
  std::string_view id;           ///< The variable that tells one launch from another, if any does.
  KeyFinder find_key = nullptr;  ///< For a launcher that has no such variable.
};

// The innermost first: each may run under those below it, and inherits their variables.
// clang-format off
constexpr std::array<Launcher, 10> launchers{{
    {"torchrun", "TORCHELASTIC_RUN_ID", "RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "GROUP_WORLD_SIZE", "", torchrun_key},
    {"jsrun", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_LOCAL_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_SIZE", "", "PMIX_NAMESPACE"},
    {"openmpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_MCA_orte_num_nodes", "", openmpi_key},
    {"pals", "PALS_RANKID", "PALS_RANKID", "PALS_LOCAL_RANKID", "PMI_SIZE", "PALS_LOCAL_SIZE", "", "PALS_APID"},
    {"hydra", "MPI_LOCALRANKID", "PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE", "MPI_LOCALNRANKS", "", "", hydra_key},
    {"aprun", "ALPS_APP_PE", "ALPS_APP_PE", "", "", "", "", "ALPS_APP_ID"},
    {"flux", "FLUX_TASK_RANK", "FLUX_TASK_RANK", "FLUX_TASK_LOCAL_ID", "FLUX_JOB_SIZE", "", "FLUX_JOB_NNODES", "FLUX_JOB_ID"},
    {"slurm", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS", "", "SLURM_STEP_NUM_NODES", "", slurm_step_key},
    {"pmix", "PMIX_RANK", "PMIX_RANK", "", "", "", "", "PMIX_NAMESPACE"},
    {"pmi", "PMI_SIZE", "PMI_RANK", "", "PMI_SIZE", "", "", ""},
}};
// clang-format on

std::optional<int> local_size(const Launcher& launcher, const Environment& environment) {
  if (launcher.name != "slurm") return environment.integer(launcher.local_size);
  if (!environment.has("SLURM_GTIDS")) return std::nullopt;
  return std::ranges::count(environment.text("SLURM_GTIDS"), ',') + 1;
}

/// On Cray systems, srun also sets the variables of the machine's own launcher, with an id that it
/// makes of the job's and the step's numbers.
bool is_imitated_by_srun(const Launcher& launcher, const Environment& environment) {
  if (launcher.name == "pals") {
    const std::string id = environment.text(launcher.id);
    const auto parts = split(id, '.');
    return parts.size() == 2 && parse_integer(parts[0]) && parse_integer(parts[1]);
  }
  if (launcher.name != "aprun") return false;
  const auto id = parse_integer<std::uint64_t>(environment.text(launcher.id), 10);
  return id && std::to_string(*id & 0xFFFF'FFFF) == environment.text("SLURM_JOB_ID");
}

std::optional<int> rank_by(const Launcher& launcher, const Environment& environment) {
  const auto rank = environment.integer(launcher.rank);
  const bool applies = environment.has(launcher.sign) && rank >= 0;
  return applies && !is_imitated_by_srun(launcher, environment) ? rank : std::nullopt;
}

/// The nearest ancestor that is not itself a part of this rank, as a script around the wrapper is.
pid_t parent_of_ranks(const Launcher& launcher, int rank) {
  for (const pid_t ancestor : ancestors_of(getpid())) {
    const auto block = read_file(proc_folder(ancestor) / "environ");
    if (rank_by(launcher, Environment::parse(block.value_or(""))) != rank) return ancestor;
  }
  return getppid();
}

std::string launch_id(const Launcher& launcher, const Environment& environment,
                      const SchedulerJob& job) {
  const std::string key =
      launcher.find_key ? launcher.find_key(environment, job) : environment.text(launcher.id);
  if (key.empty()) return {};
  if (launcher.name == "slurm") return job.key() + '.' + key;
  return fmt::format("{}{}{}-{}", job.key(), job.exists() ? "-" : "", launcher.name,
                     digest_hex(key, 12));
}

}  // namespace

std::optional<Launch> detect_launch(const Environment& environment, const SchedulerJob& job) {
  for (const Launcher& launcher : launchers) {
    const auto rank = rank_by(launcher, environment);
    if (!rank) continue;
    // A batch script has these from whatever submitted it.
    const bool may_be_slurms = launcher.name == "slurm" || launcher.name.starts_with("pmi");
    if (may_be_slurms && job.scheduler == "slurm" && !job.step) continue;
    Launch launch{.launcher = std::string(launcher.name),
                  .rank = *rank,
                  .local_rank = environment.integer(launcher.local_rank),
                  .size = environment.integer(launcher.size),
                  .local_size = local_size(launcher, environment),
                  .nodes = environment.integer(launcher.nodes),
                  .id = launch_id(launcher, environment, job)};
    if (launch.id.empty()) launch.local_parent = parent_of_ranks(launcher, *rank);
    if (launcher.name == "slurm") launch.node_list = environment.text("SLURM_STEP_NODELIST");
    if (launch.nodes && launch.nodes == job.nodes) launch.node_list = job.node_list;
    // Open MPI counts the nodes that it could use, not those that it did.
    if (launch.size) launch.nodes = std::min(launch.nodes, launch.size);
    if (launcher.name == "torchrun") {
      launch.will_restart = environment.integer("TORCHELASTIC_RESTART_COUNT") <
                            environment.integer("TORCHELASTIC_MAX_RESTARTS");
    }
    return launch;
  }
  return std::nullopt;
}

std::optional<int> rank_in(const Environment& environment) {
  for (const Launcher& launcher : launchers) {
    if (const auto rank = rank_by(launcher, environment)) return rank;
  }
  return std::nullopt;
}

}  // namespace jobwatt::run
