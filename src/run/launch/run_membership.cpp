#include "run/launch/run_membership.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "measure/sources/allocation.hpp"
#include "measure/sources/markers/marker_source.hpp"
#include "run/launch/counter_export.hpp"
#include "run/launch/replacement.hpp"

namespace jobwatt::run {
namespace {

std::string program_of(const std::vector<std::string>& command) {
  return command.empty() ? "" : fs::path(command.front()).filename().native();
}

bool is_one_of(std::string_view program, std::initializer_list<std::string_view> names) {
  // Debian's are mpirun.openmpi and mpiexec.mpich.
  return std::ranges::count(names, program.substr(0, program.find('.'))) > 0;
}

std::string fresh_id(const SchedulerJob& job) {
  const std::string when = format_utc(std::chrono::system_clock::now(), "%Y%m%d-%H%M%S");
  return (job.exists() ? job.key() : when) + '-' + random_hex(8);
}

bool starts_ranks(std::string_view program) {
  return is_one_of(program, {"srun", "mpirun", "mpiexec", "aprun", "jsrun"});
}

bool wraps_ranks(const std::vector<std::string>& command) {
  return std::ranges::any_of(
      command, [](const std::string& word) { return fs::path(word).filename() == "jobwatt"; });
}

/// The ranks of a node have a parent in common, if nothing else.
std::string node_id(const Launch& launch) {
  const std::string key = recording::ProcessIdentity::of(launch.local_parent).key();
  return fmt::format("{}-{}-{}", launch.launcher, to_identifier(host_name(), 32),
                     digest_hex(key, 12));
}

std::string launcher_command(const Launch& launch) {
  if (launch.launcher == "slurm") return "srun";
  if (launch.launcher == "openmpi") return "mpirun";
  if (launch.launcher == "flux") return "flux run";
  return launch.launcher == "hydra" || launch.launcher == "pals" ? "mpiexec" : launch.launcher;
}

void refuse_rounds(const Settings& settings, const Launch& launch,
                   const std::vector<std::string>& command) {
  if (settings.rounds == 1 && settings.warmup_rounds == 0) return;
  const std::string warmups =
      settings.warmup_rounds > 0 ? fmt::format(" --warmup-rounds {}", settings.warmup_rounds) : "";
  throw UsageError(
      fmt::format("one rank of several cannot run rounds; put jobwatt outside the launcher: "
                  "jobwatt run --rounds {}{} -- {} ... {}",
                  settings.rounds, warmups, launcher_command(launch), shell_words(command)));
}

void take_rank(RunMembership& membership, const Launch& launch) {
  membership.execution.rank = launch.rank;
  membership.execution.launch = launch.id;
  membership.execution.device = fmt::format("rank-{}", launch.rank);
}

void tell_ignored_flags(const Settings& own, const RunToken& outer) {
  std::vector<std::string> ignored;
  for (const SettingSpec& spec : setting_specs()) {
    const Origin origin = own.origin(spec.name);
    const bool is_honoured = spec.name.ends_with("rounds") || spec.name == "name" ||
                             spec.name == "node-name" || spec.name == "quiet";
    if (origin.precedence == Precedence::flag && !is_honoured &&
        spec.format(own) != spec.format(outer.settings)) {
      ignored.push_back(origin.place);
    }
  }
  if (ignored.empty()) return;
  print_message(fmt::format("this joins run {}, which is going on, and ignores {}", outer.run.id,
                            join(ignored, ", ")));
}

void join_outer_run(RunMembership& membership, const std::vector<std::string>& command) {
  const RunToken& outer = *membership.outer;
  measure::SamplerPlan& plan = membership.plan;
  Settings own = std::exchange(plan.settings, outer.settings);
  plan.settings.node_name = own.node_name;
  keep_counter_export(own, plan.settings);
  plan.folder = outer.folder;
  plan.run.id = outer.run.id;
  plan.run.name = outer.run.name;
  plan.run.scope = outer.run.scope;
  plan.run.tags.clear();  // the outer wrapper's node records them
  plan.working_folder.clear();
  membership.execution.role = recording::Role::nested;
  membership.execution.round = outer.round;
  membership.execution.warmup = outer.warmup;

  // Rounds and a name from a variable or a file were meant for the outer run.
  const auto by_flag = [&](std::string_view name) {
    return own.origin(name).precedence == Precedence::flag;
  };
  if (by_flag("name")) membership.options.region = own.name;
  if (by_flag("rounds")) plan.settings.rounds = own.rounds;
  if (by_flag("warmup-rounds")) plan.settings.warmup_rounds = own.warmup_rounds;
  const auto& launch = membership.launch;
  if (!launch || launch->rank == 0) tell_ignored_flags(own, outer);
  if (launch && launch->is_parallel()) refuse_rounds(plan.settings, *launch, command);
  if (plan.settings.rounds > 1 || plan.settings.warmup_rounds > 0) {
    membership.warnings.push_back(
        {"nested-rounds"_warning,
         "this joins a run that is going on, in which all its rounds count as one"});
  }
  // Inside a wrapped rank the launcher's variables are still there, and name no new rank.
  if (launch && launch->id != outer.launch_id) take_rank(membership, *launch);
}

void join_launch(RunMembership& membership, const std::vector<std::string>& command) {
  const Launch& launch = *membership.launch;
  const Settings& settings = membership.plan.settings;
  recording::RunInfo& run = membership.plan.run;
  if (launch.is_parallel()) refuse_rounds(settings, launch, command);
  take_rank(membership, launch);
  run.launcher = launch.launcher;
  if (launch.launcher == "slurm") run.scope = recording::scope::step;
  if (run.id.empty()) run.id = launch.id;
  membership.leads = launch.rank == 0;
  if (!run.id.empty()) {
    run.ranks = launch.size;
    run.nodes = launch.nodes;
    run.node_list = launch.node_list;
    return;
  }
  run.id = node_id(launch);
  membership.leads = launch.local_rank.value_or(launch.rank) == 0;
  if (!membership.leads) return;
  membership.warnings.push_back(
      {"no-launch-id"_warning,
       fmt::format("{} gives its ranks no id in common, so each node is a run of its "
                   "own; give them one with --run-id",
                   launch.launcher)});
}

void stand_alone(RunMembership& membership, const std::vector<std::string>& command) {
  const SchedulerJob& job = membership.job;
  measure::SamplerPlan& plan = membership.plan;
  if (plan.run.id.empty()) plan.run.id = fresh_id(job);
  if (command.empty()) plan.run.scope = recording::scope::node;
  membership.leads = true;

  const std::string program = program_of(command);
  if (is_one_of(program, {"sbatch", "qsub", "bsub", "enqueue_compss"})) {
    membership.warnings.push_back(
        {"submission-only"_warning,
         fmt::format("this measures only the submission, not the job that {} submits; use {} in "
                     "the job's script",
                     program,
                     program == "sbatch" ? R"("sbatch --jobwatt", or "jobwatt run")"
                                         : R"("jobwatt run", or "jobwatt start" and "stop",)")});
    return;
  }
  if (plan.settings.this_node || membership.launch) return;
  if (job.scheduler == "slurm") {
    plan.run.scope = recording::scope::allocation;
    plan.run.nodes = job.nodes;
    plan.run.node_list = job.node_list;
    plan.node.measured = job.on_allocated_node;
    membership.needs_agents = job.nodes > 1 || !job.on_allocated_node;
    return;
  }
  const bool is_remote = is_one_of(program, {"srun", "salloc", "aprun", "jsrun", "blaunch"});
  const bool names_hosts = is_one_of(program, {"mpirun", "mpiexec"}) &&
                           std::ranges::any_of(command, [](const std::string& word) {
                             return word == "-H" || word == "-f" || word.starts_with("--host") ||
                                    word.starts_with("-host") || word.ends_with("-machinefile");
                           });
  // Ranks that are wrapped as well join this run, if the launcher hands them our variable.
  const bool ranks_join = std::ranges::count(command, run_variable) > 0;
  if (job.nodes > 1 || is_remote || (names_hosts && !ranks_join)) {
    membership.warnings.push_back(
        this_node_only(command, "no sampler can be started on other nodes from here"));
  }
}

measure::SamplerPlan plan_of(const Settings& settings, const std::vector<std::string>& command,
                             const std::string& name, const SchedulerJob& job) {
  std::vector<std::string> components(job.components.size());
  std::ranges::transform(job.components, components.begin(), &JobComponent::id);
  std::error_code no_working_directory;
  return {.settings = settings,
          .run = {.id = settings.run_id,
                  .name = settings.name.empty() ? name : settings.name,
                  .command = command,
                  .cluster = job.cluster,
                  .job_id = job.id,
                  .array_task = job.array_task,
                  .restart = job.restart,
                  .uid = getuid(),
                  .het_job = components.empty() ? "" : job.id,
                  .het_components = components,
                  .tags = job.step ? Tags{{tag_name::step, std::to_string(*job.step)}} : Tags{}},
          .node = {.allocated_cpus =
                       allocated_threads(measure::source_context(settings), job.cpus_here),
                   .allocated_gpus = job.gpus_here,
                   .allocated_memory_bytes = job.memory_bytes_here},
          .working_folder = fs::current_path(no_working_directory)};
}

fs::path folder_of(const measure::SamplerPlan& plan) {
  std::error_code no_working_directory;
  return (fs::absolute(plan.settings.out, no_working_directory) / plan.run.id).lexically_normal();
}

}  // namespace

recording::Notice this_node_only(const std::vector<std::string>& command, std::string_view reason) {
  const std::string program = program_of(command);
  const std::string remedy =
      starts_ranks(program) ? fmt::format("{} [OPTIONS] jobwatt run -- PROGRAM", program)
                            : fmt::format("srun jobwatt run -- {0}, or mpirun jobwatt run -- {0}",
                                          command.empty() ? "PROGRAM" : shell_words(command));
  return {"this-node-only"_warning,
          fmt::format("{}, so this measures this node only; to cover all, wrap each rank: {}",
                      reason, remedy)};
}

RunMembership place_wrapper(const Settings& settings, const std::vector<std::string>& command,
                            const Environment& environment) {
  RunMembership membership{.job = SchedulerJob::of(environment)};
  const SchedulerJob& job = membership.job;
  membership.launch = detect_launch(environment, job);
  membership.outer = RunToken::find(environment, job);
  const std::string name = command.empty() ? environment.find("SLURM_JOB_NAME").value_or("session")
                                           : program_of(command);
  membership.plan = plan_of(settings, command, name, job);

  const auto& launch = membership.launch;
  if (membership.outer) {
    join_outer_run(membership, command);
    membership.options.enclosing = measure::marked_execution(environment);
  } else {
    // A lone worker of torchrun is still one launch through its restarts.
    if (launch && (launch->is_parallel() || launch->launcher == "torchrun")) {
      join_launch(membership, command);
    } else {
      stand_alone(membership, command);
    }
    membership.plan.folder = folder_of(membership.plan);
  }
  if (starts_ranks(program_of(command)) && !wraps_ranks(command))
    refuse_shared_counters(membership.plan.settings, program_of(command));
  if (command.empty()) membership.execution.role = recording::Role::node_only;
  if (!membership.execution.warmup) {
    membership.plugins = load_plugins(membership.plan.settings, PluginOwner::user);
  }
  if (membership.plan.settings.replace) replace_earlier_run(membership.plan, launch, job);
  return membership;
}

RunMembership place_alone(const Settings& settings, const std::vector<std::string>& command,
                          const Environment& environment) {
  const SchedulerJob job = SchedulerJob::of(environment);
  measure::SamplerPlan plan = plan_of(settings, command, program_of(command), job);
  if (plan.run.id.empty()) plan.run.id = fresh_id(job);
  plan.folder = folder_of(plan);
  if (settings.replace) replace_earlier_run(plan, std::nullopt, job);
  return {.plan = std::move(plan), .job = job};
}

}  // namespace jobwatt::run
