#include "run/launch/workers.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/child_processes.hpp"
#include "base/ids.hpp"
#include "base/proc_folder.hpp"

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
  for (auto entry = running_.begin(); entry != running_.end();) {
    if (std::ranges::count(children, entry->first) > 0) {
      ++entry;
      continue;
    }
    entry->second.end = {.time = BootClock::now()};
    gone_.insert_or_assign(*entry->second.rank, entry->second);
    entry = running_.erase(entry);
  }
  for (const pid_t child : children) {
    const auto rank = running_.contains(child) ? std::nullopt : worker_rank(child);
    if (!rank) continue;
    if (const auto earlier = gone_.extract(*rank)) link_.end(earlier.mapped(), false);
    link_.begin(running_[child] = {.key = random_hex(16),
                                   .role = recording::Role::discovered,
                                   .pid = child,
                                   .launch = agent_.launch + "/workers",
                                   .rank = rank,
                                   .round = agent_.round,
                                   .warmup = agent_.warmup,
                                   .device = fmt::format("worker-{}", *rank),
                                   .begin = BootClock::now()});
  }
}

void Workers::finish(const recording::ExecutionEnd& ending) {
  for (auto& [pid, execution] : running_) {
    execution.end = {.time = ending.time};
    gone_.insert_or_assign(*execution.rank, execution);
  }
  for (auto& [rank, execution] : gone_) {
    if (ending.exit_code == 0) execution.end->exit_code = 0;
    link_.end(execution, false);
  }
}

}  // namespace jobwatt::run
