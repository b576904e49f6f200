#include "run/launch/node_agents.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/programs.hpp"
#include "base/text.hpp"

namespace jobwatt::run {
namespace {

constexpr Nanos launch_timeout = 15s;

/// srun takes its defaults from the environment, where they describe the job's own steps.
bool suits_our_step(const std::string& name) {
  constexpr std::array<std::string_view, 9> kept{
      "SLURM_JOB_ID",        "SLURM_CONF",         "SLURM_CONF_SERVER",
      "SLURM_CLUSTER_NAME",  "SLURM_JOB_NODELIST", "SLURM_JOB_CPUS_PER_NODE",
      "SLURM_RESTART_COUNT", "SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID"};
  const bool is_slurms =
      name.starts_with("SLURM") || name.starts_with("SRUN_") || name.starts_with("_SLURM_SPANK_");
  return !is_slurms || std::ranges::count(kept, name) > 0;
}

[[noreturn]] void become_srun(int nodes, const std::string& node_list,
                              std::optional<std::size_t> component, const std::string& token,
                              int commands, int answers) {
  Environment environment = Environment::current();
  environment.variables[run_variable] = token;
  if (component) {
    // They describe the first component, and srun would hold every other to that one's size.
    environment.variables.erase("SLURM_JOB_NODELIST");
    environment.variables.erase("SLURM_JOB_CPUS_PER_NODE");
  }
  std::vector<std::string> entries;
  for (const auto& [name, value] : environment.variables) {
    if (suits_our_step(name)) entries.push_back(fmt::format("{}={}", name, value));
  }
  std::vector<std::string> words{"srun",
                                 "--job-name=jobwatt",
                                 fmt::format("--nodes={}", nodes),
                                 fmt::format("--ntasks={}", nodes),
                                 "--ntasks-per-node=1",
                                 "--overlap",
                                 "--whole",
                                 "--mem=0",
                                 "--mpi=none",
                                 "--export=ALL",
                                 "--input=all",
                                 "--no-kill",
                                 "--kill-on-bad-exit=0",
                                 "--wait=0",
                                 "--immediate=10",
                                 "--quiet",
                                 core_program(),
                                 "watch"};
  if (component) words.insert(words.begin() + 1, fmt::format("--het-group={}", *component));
  if (!component && node_list != environment.text("SLURM_JOB_NODELIST"))
    words.insert(words.begin() + 1, "--nodelist=" + node_list);
  dup2(commands, STDIN_FILENO);
  dup2(answers, STDOUT_FILENO);
  unblock_all_signals();
  execvpe("srun", c_strings(words).data(), c_strings(entries).data());
  print_message(cannot("run", "srun"));
  _exit(127);
}

}  // namespace

NodeAgents::NodeAgents(const SchedulerJob& job, const std::string& token) {
  auto answers = socket_pair(SOCK_STREAM);
  if (!answers.first) return;
  const auto start_step = [&](int nodes, std::optional<std::size_t> component) {
    auto commands = socket_pair(SOCK_STREAM);
    const int input = commands.second.get();
    const int output = answers.second.get();
    if (input < 0) return;
    spawn_detached("srun", {input, output, STDERR_FILENO},
                   [&] { become_srun(nodes, job.node_list, component, token, input, output); });
    commands_.push_back(std::move(commands.first));
  };
  const int nodes = job.nodes.value_or(1);
  if (job.components.empty()) start_step(nodes, std::nullopt);
  // A step over all components would pass its standard input to the first one only.
  for (std::size_t i = 0; i < job.components.size(); ++i) start_step(job.components[i].nodes, i);
  answers.second.close();
  answer_socket_ = std::move(answers.first);
  answers_ = LineReader(answer_socket_.get());
  unanswered_ = nodes;
  await_answers(after(launch_timeout));
  count_ = nodes - std::exchange(unanswered_, 0);
  if (count_ > 0) return;
  answers_ = LineReader(-1);
  answer_socket_.close();
  commands_.clear();
}

void NodeAgents::send_to_all(std::string_view line) {
  const std::string text = std::string(line) + '\n';
  for (const Descriptor& step : commands_) {
    send(step.get(), text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  }
  if (line != watch_line::begin && line != watch_line::keep_running) unanswered_ += count_;
}

void NodeAgents::await_answers(Deadline deadline) {
  while (unanswered_ > 0) {
    const auto line = answers_.next(deadline);
    if (!line) return;
    take(*line);
  }
}

void NodeAgents::dismiss(Deadline deadline) {
  send_to_all(watch_line::leave);
  while (answers_.next(deadline)) continue;
}

void NodeAgents::take(const std::string& line) {
  if (line.starts_with(watch_line::step)) step_ = trim(line.substr(watch_line::step.size()));
  if (line == watch_line::ok) --unanswered_;
  if (line == watch_line::signalled) next_keep_running_ = std::min(next_keep_running_, after(0s));
}

void NodeAgents::handle_events() {
  while (const auto line = answers_.next(after(0s))) take(*line);
  if (!passed(next_keep_running_)) return;
  send_to_all(watch_line::keep_running);
  next_keep_running_ = after(100ms);
}

}  // namespace jobwatt::run
