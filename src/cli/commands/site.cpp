#include "cli/command.hpp"
#include "site/hooks/hooks.hpp"

namespace jobwatt::cli {
namespace {

Command site_command(std::string name, std::string summary, std::string example) {
  using enum SettingGroup;
  return {.name = "site " + std::move(name),
          .summary = std::move(summary),
          .example = std::move(example),
          .groups = {site, plugins, accounting},
          .settings = {"node-name", "site-dir"}};
}

Command hook_command(const std::string& name, std::string summary, site::HookWork work) {
  Command command =
      site_command(name, std::move(summary),
                   "jobwatt site " + name + " --job-id 88.server --uid 1500 --nodes n1,n2");
  command.options = {
      {"job-id", "ID", "The job's id; with this flag, Slurm's variables are not read"},
      {"uid", "NUMBER", "The job's user id"},
      {"nodes", "LIST", "The job's nodes, as in n1,n[5-8] (default: this node)"},
      {"apid", "NUMBER",
       "The apid in the job's RUR records (default: the job's number times 1000000)"},
      {"command", "TEXT", "The cmdname in the job's RUR records (default: the job's name)"},
      {"job-name", "NAME", "The job's name"},
      {"cluster", "NAME", "The cluster's name"},
      {"restart", "N", "How often the job has been requeued"},
      {"account", "NAME", "The account that pays for the job"},
      {"partition", "NAME", "The job's partition or queue"},
      {"start-time", "SECONDS", "The job's start, as Unix time (default: its first prolog)"},
      {"cpus", "N", "How many of this node's CPUs the job has (default: all)"},
      {"gpus", "LIST", "Which of this node's GPUs the job has, as in 0,2 or none"},
      {"cgroup", "DIR", "The job's cgroup on this node, from which its CPU time is read"}};
  command.description =
      "Slurm runs this without options. Under another scheduler, describe the job with the options "
      "below. The exit status is always 0, so that a failure never drains a node.";
  command.common = {"job-id", "uid", "nodes", "command"};
  command.is_hook = true;
  command.run = [work](const Invocation& invocation) {
    site::HookCall call{.inputs = invocation.inputs};
    call.flags.entries.insert(invocation.options.begin(), invocation.options.end());
    run_hook(std::move(call), work);
    return 0;
  };
  return command;
}

}  // namespace

Command site_prolog_command() {
  return hook_command("prolog", "Scheduler hook: start measuring a job on this node",
                      site::site_prolog);
}

Command site_epilog_command() {
  return hook_command("epilog", "Scheduler hook: stop, and deliver this node's recordings",
                      site::site_epilog);
}

Command site_finish_command() {
  return hook_command("finish", "Scheduler hook: write a job's records, and account for it",
                      site::site_finish);
}

Command site_sweep_command() {
  Command command = site_command("sweep", "Catch up on undelivered jobs, and remove old files",
                                 "jobwatt site sweep");
  command.run = [](const Invocation& invocation) {
    site::sweep_site(invocation.inputs);
    return 0;
  };
  return command;
}

Command site_check_command() {
  Command command = site_command("check", "Check site mode's installation on this machine",
                                 "sudo jobwatt site check");
  command.run = [](const Invocation& invocation) {
    const site::SiteCheck check = site::check_site(invocation.inputs);
    print(check.text);
    return check.passed ? 0 : 1;
  };
  return command;
}

}  // namespace jobwatt::cli
