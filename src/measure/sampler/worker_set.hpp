#pragma once

#include <list>
#include <vector>

#include "markers/control/command.hpp"
#include "markers/shm/received_memory.hpp"
#include "markers/shm/worker_table.hpp"
#include "recording/events.hpp"

namespace jobwatt::measure {

/// The workers of all processes on a node. It trusts nothing that it reads from their memory.
class WorkerSet {
 public:
  /// Throws Error.
  void admit(const Descriptor& memory, int rank);
  bool empty() const { return processes_.empty(); }

  /// Keeps parked workers parked.
  void beat();
  void carry_out(const markers::ControlCommand& command);
  /// Of those that the command concerns.
  std::vector<recording::WorkerReport> states(const markers::ControlCommand& command = {}) const;
  /// Those that have come, gone or changed since the last call.
  std::vector<recording::WorkerReport> take_changes();

 private:
  struct Process {
    markers::ReceivedMemory memory;
    int rank;
    std::vector<std::string_view> reported;

    markers::WorkerTable& table() const { return memory.as<markers::WorkerTable>(); }
    int bound() const;
  };

  std::list<Process> processes_;
};

}  // namespace jobwatt::measure
