#include "measure/sampler/control_thread.hpp"

#include <algorithm>
#include <list>
#include <thread>
#include <vector>

#include <fmt/format.h>

#include "base/error.hpp"
#include "markers/control/command.hpp"
#include "markers/control/request_file.hpp"
#include "markers/shm/listener.hpp"
#include "markers/shm/received_memory.hpp"
#include "markers/shm/worker_table.hpp"
#include "recording/events.hpp"
#include "recording/run_folder.hpp"

namespace jobwatt::measure {
namespace {

using markers::WorkerCell;
using markers::WorkerState;

constexpr Nanos control_period = 100ms;
/// An answer waits this long for workers to reach their next poll.
constexpr Nanos worker_timeout = 2s;
/// All nodes of a run together open the file of requests at most about once in this time.
constexpr Nanos request_file_open_interval = 1ms;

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

/// The workers of all processes on a node. It trusts nothing that it reads from their memory.
class WorkerSet {
 public:
  /// Throws Error.
  void admit(const Descriptor& memory, int rank) {
    if (processes_.size() == max_processes) {
      throw Error(fmt::format("over {} processes have workers", max_processes));
    }
    processes_.push_back(
        {markers::ReceivedMemory(memory, sizeof(markers::WorkerTable), true), rank});
  }

  bool empty() const { return processes_.empty(); }

  /// Keeps parked workers parked.
  void send_heartbeat() {
    for (const Process& process : processes_) ++process.table().heartbeat;
  }

  void apply(const markers::ControlCommand& command) {
    for (const Process& process : processes_) {
      for (int core = 0, bound = process.bound(); core < bound; ++core) {
        WorkerCell& cell = process.table().workers[core];
        if (!command.concerns(process.rank, core) ||
            state_of(cell) == recording::worker_state::gone)
          continue;
        if (command.action == markers::Action::park) cell.asked = 1;
        if (command.action == markers::Action::wake) cell.release();
      }
    }
  }

  /// The states of the workers that the command concerns.
  std::vector<recording::WorkerReport> states(const markers::ControlCommand& command = {}) const {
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

  /// The workers that have come, gone or changed since the last call.
  std::vector<recording::WorkerReport> take_changes() {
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

 private:
  struct Process {
    markers::ReceivedMemory memory;
    int rank;
    std::vector<std::string_view> reported;

    markers::WorkerTable& table() const { return memory.as<markers::WorkerTable>(); }
    int bound() const {
      return static_cast<int>(std::min(table().bound.load(), markers::max_workers));
    }
  };

  std::list<Process> processes_;
};

bool is_in_transit(const recording::WorkerReport& worker) {
  return worker.state == recording::worker_state::parking ||
         worker.state == recording::worker_state::waking;
}

class ControlThread {
 public:
  /// The listener has to be there before the job is.
  ControlThread(const SamplerPlan& plan, Recorder& recorder)
      : plan_(plan),
        recorder_(recorder),
        listener_(marker_address(plan) + markers::control_suffix) {}

  [[noreturn]] void run() {
    recording::make_run_folder(plan_.folder);  // the writer reports a failure
    markers::RequestReader requests(plan_.folder);
    const Nanos reading_period =
        std::min<Nanos>(request_file_open_interval * plan_.run.nodes.value_or(1), 5s);
    for (Deadline next_reading{};; std::this_thread::sleep_for(control_period)) {
      workers_.send_heartbeat();
      admit_workers();
      record_changes();
      answer();
      if (!passed(next_reading)) continue;
      next_reading = after(reading_period);
      for (markers::PostedCommand& request : requests.take_new()) {
        workers_.apply(request.command);
        waiting_.push_back({std::move(request), BootClock::now(), after(worker_timeout)});
      }
    }
  }

 private:
  struct WaitingCommand {
    markers::PostedCommand request;
    Instant since;
    Deadline deadline;
  };

  void admit_workers() {
    const auto refuse = [&](const std::string& why) {
      recorder_.note(
          recording::Notice{"workers-lost"_warning, "a process cannot be controlled: " + why});
    };
    const markers::Received received = listener_.take();
    std::ranges::for_each(received.refusals, refuse);
    for (const markers::MarkerMessage& message : received.messages) {
      const Environment variables = Environment::parse(message.text);
      try {
        workers_.admit(message.memory,
                       plan_.find_rank ? plan_.find_rank(variables).value_or(0) : 0);
      } catch (const Error& error) {
        refuse(error.what());
      }
    }
  }

  void record_changes() {
    const Instant now = BootClock::now();
    if (std::vector<recording::WorkerReport> changes = workers_.take_changes(); !changes.empty()) {
      recorder_.note(recording::ControlEvent{.time = now, .workers = std::move(changes)});
    }
    if (!group_ && workers_.empty()) return;
    if (!group_) {
      const recording::Device device{.source = "control",
                                     .name = std::string(recording::device_name::job)};
      const recording::Series series{.source = device.source,
                                     .device = device.name,
                                     .quantity = "parked-workers",
                                     .period = control_period};
      group_ = recorder_.new_group();
      recorder_.describe(*group_, {&device, 1}, {&series, 1});
    }
    const std::int64_t parked = std::ranges::count(
        workers_.states(), recording::worker_state::parked, &recording::WorkerReport::state);
    recorder_.add(*group_, now, {&parked, 1});
  }

  void answer() {
    std::erase_if(waiting_, [&](const WaitingCommand& each) {
      const markers::ControlCommand& command = each.request.command;
      std::vector<recording::WorkerReport> workers = workers_.states(command);
      const bool acts = command.action != markers::Action::status;
      if (acts && std::ranges::any_of(workers, is_in_transit) && !passed(each.deadline)) {
        return false;
      }
      recorder_.note(recording::ControlEvent{each.since, each.request.id,
                                             acts ? command.text() : "", std::move(workers)});
      recorder_.flush_now();
      return true;
    });
  }

  const SamplerPlan& plan_;
  Recorder& recorder_;
  markers::MarkerListener listener_;
  WorkerSet workers_;
  std::vector<WaitingCommand> waiting_;
  std::optional<Recorder::Group> group_;
};

}  // namespace

void start_control_thread(const SamplerPlan& plan, Recorder& recorder) try {
  std::thread([control = std::make_unique<ControlThread>(plan, recorder)] {
    control->run();
  }).detach();
} catch (const std::exception& error) {
  recorder.note(recording::Notice{"workers-lost"_warning,
                                  std::string("no worker can be controlled: ") + error.what()});
}

}  // namespace jobwatt::measure
