#include "run/launch/workers.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/child_processes.hpp"
#include "base/process.hpp"

namespace jobwatt::run {
namespace {

std::optional<int> worker_rank(pid_t pid) {
  const auto environment = Environment::parse(read_file(proc_folder(pid) / "environ").value_or(""));
  return environment.has("TORCHELASTIC_RUN_ID") ? environment.integer("RANK") : std::nullopt;
}

}  // namespace

bool Workers::are_started_by(const std::vector<std::string>& command) {
  const auto names = [&](std::string_view program) {
    return std::ranges::any_of(
        command, [&](const std::string& word) { return fs::path(word).filename() == program; });
  };
  // Workers that are wrapped announce themselves.
  return (names("torchrun") || names("torch.distributed.run")) && !names("jobwatt");
}

void Workers::update(pid_t torchrun) {
  const std::vector<pid_t> children = children_of(torchrun);
  std::erase_if(running_, [&](const auto& entry) {
    const auto& [pid, round] = entry;
    if (std::ranges::count(children, pid) > 0) return false;
    ended_.insert_or_assign(*round.execution().rank, EndedWorker{round, BootClock::now()});
    return true;
  });
  for (const pid_t child : children) {
    const auto rank = running_.contains(child) ? std::nullopt : worker_rank(child);
    if (!rank) continue;
    if (auto earlier = ended_.extract(*rank))
      earlier.mapped().round.end({.time = earlier.mapped().time}, false);
    const recording::Execution worker{.role = recording::Role::discovered,
                                      .pid = child,
                                      .launch = agent_.launch + "/workers",
                                      .rank = rank,
                                      .round = agent_.round,
                                      .warmup = agent_.warmup,
                                      .device = fmt::format("worker-{}", *rank)};
    const measure::ExecutionHandle round(link_, worker, {.target = measure::Target::pid});
    running_.emplace(child, round).first->second.begin();
  }
}

void Workers::finish(const recording::ExecutionEnd& ending) {
  for (const auto& [pid, round] : running_) {
    ended_.insert_or_assign(*round.execution().rank, EndedWorker{round, ending.time});
  }
  const std::optional<int> exit_code = ending.exit_code == 0 ? std::optional(0) : std::nullopt;
  for (auto& [rank, worker] : ended_)
    worker.round.end({.time = worker.time, .exit_code = exit_code}, false);
}

}  // namespace jobwatt::run
