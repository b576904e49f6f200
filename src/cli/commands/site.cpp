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
  Command command = site_command(
      name, std::move(summary),
      "jobwatt site " + name + " --job-id 88.server --uid 1500 --nodes n1,n2 --command ./solver");
  command.options = {
      {"job-id", "ID", "The job; with this flag, none of Slurm's variables is read"},
      {"uid", "NUMBER", "Its user"},
      {"nodes", "LIST", "Its nodes, as in n1,n[5-8]; by default this one"},
      {"apid", "NUMBER", "The apid of its records; by default the job's number times 1000000"},
      {"command", "TEXT", "The cmdname of its records; by default its name"},
      {"job-name", "NAME", "Its name"},
      {"cluster", "NAME", "Its cluster"},
      {"restart", "N", "How often it has been requeued"},
      {"account", "NAME", "Who pays for it"},
      {"partition", "NAME", "Its partition or queue"},
      {"start-time", "SECONDS", "When it began, since 1970; by default at its first prolog"},
      {"cpus", "N", "How many of this node's CPUs it has; by default all"},
      {"gpus", "LIST", "Which of this node's GPUs it has, as in 0,2 or none"},
      {"cgroup", "DIR", "Its cgroup on this node, for its CPU time"}};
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
  return hook_command("prolog", "For a scheduler: begin to measure a job on this node",
                      site::site_prolog);
}

Command site_epilog_command() {
  return hook_command("epilog", "For a scheduler: end that, and deliver this node's files",
                      site::site_epilog);
}

Command site_finish_command() {
  return hook_command("finish", "For a scheduler: account for a job, and write its records",
                      site::site_finish);
}

Command site_sweep_command() {
  Command command = site_command("sweep", "Deliver, account for and trim whatever is waiting here",
                                 "jobwatt site sweep");
  command.run = [](const Invocation& invocation) {
    site::sweep_site(invocation.inputs);
    return 0;
  };
  return command;
}

Command site_check_command() {
  Command command = site_command("check", "Verify site mode's installation on this machine",
                                 "sudo jobwatt site check");
  command.run = [](const Invocation& invocation) {
    const site::SiteCheck check = site::check_site(invocation.inputs);
    print(check.text);
    return check.passed ? 0 : 1;
  };
  return command;
}

}  // namespace jobwatt::cli
