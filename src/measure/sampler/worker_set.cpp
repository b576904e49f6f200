#include "measure/sampler/worker_set.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"

namespace jobwatt::measure {
namespace {

using markers::WorkerCell;
using markers::WorkerState;

constexpr std::size_t max_processes = 4096;

std::string_view state_of(const WorkerCell& cell) {
  const WorkerState state = cell.state;
  const bool asked = cell.asked != 0;
  if (state == WorkerState::running)
    return asked ? recording::worker_state::parking : recording::worker_state::running;
  if (state == WorkerState::parked)
    return asked ? recording::worker_state::parked : recording::worker_state::waking;
  return recording::worker_state::gone;
}

}  // namespace

int WorkerSet::Process::bound() const {
  return static_cast<int>(std::min(table().bound.load(), markers::max_workers));
}

void WorkerSet::admit(const Descriptor& memory, int rank) {
  if (processes_.size() == max_processes) {
    throw Error(fmt::format("over {} processes have workers", max_processes));
  }
  processes_.push_back({markers::ReceivedMemory(memory, sizeof(markers::WorkerTable), true), rank});
}

void WorkerSet::beat() {
  for (const Process& process : processes_) ++process.table().heartbeat;
}

void WorkerSet::carry_out(const markers::ControlCommand& command) {
  for (const Process& process : processes_) {
    for (int core = 0, bound = process.bound(); core < bound; ++core) {
      WorkerCell& cell = process.table().workers[core];
      if (!command.concerns(process.rank, core) || state_of(cell) == recording::worker_state::gone)
        continue;
      if (command.action == markers::Action::park) cell.asked = 1;
      if (command.action == markers::Action::wake) cell.release();
    }
  }
}

std::vector<recording::WorkerReport> WorkerSet::states(
    const markers::ControlCommand& command) const {
  std::vector<recording::WorkerReport> reports;
  for (const Process& process : processes_) {
    for (int core = 0, bound = process.bound(); core < bound; ++core) {
      const std::string_view state = state_of(process.table().workers[core]);
      if (command.concerns(process.rank, core) && state != recording::worker_state::gone) {
        reports.push_back({process.rank, core, std::string(state)});
      }
    }
  }
  return reports;
}

std::vector<recording::WorkerReport> WorkerSet::take_changes() {
  std::vector<recording::WorkerReport> changes;
  for (auto process = processes_.begin(); process != processes_.end();) {
    const bool ended = process->memory.abandoned();
    std::vector<std::string_view>& reported = process->reported;
    reported.resize(std::max<std::size_t>(reported.size(), process->bound()),
                    recording::worker_state::gone);
    for (int core = 0; core < std::ssize(reported); ++core) {
      const std::string_view state =
          ended ? recording::worker_state::gone : state_of(process->table().workers[core]);
      if (std::exchange(reported[core], state) != state) {
        changes.push_back({process->rank, core, std::string(state)});
      }
    }
    process = ended ? processes_.erase(process) : std::next(process);
  }
  return changes;
}

}  // namespace jobwatt::measure
