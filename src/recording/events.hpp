#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.hpp"
#include "recording/warning_codes.hpp"

namespace jobwatt::recording {

/// Ties the recording's clock to the others.
struct Anchor {
  Instant time;
  WallTime wall;
  Nanos monotonic{};  ///< CLOCK_MONOTONIC, which other tools' traces use.
  /// How far the wall clock is ahead of the file system's, which nodes have in common.
  std::optional<Nanos> ahead_of_storage;

  static Anchor now();
};

/// What a process and all its descendants used.
struct Usage {
  double cpu_s = 0;
  std::int64_t max_rss_bytes = 0;
  std::int64_t read_bytes = 0;
  std::int64_t written_bytes = 0;

  /// Sums all but the memory, which is a peak.
  void add(const Usage& other);
};

/// The kernel's own account of the processes that have ended, however short their lives were.
struct TaskTotals {
  std::int64_t user_us = 0;
  std::int64_t system_us = 0;
  std::int64_t max_rss_bytes = 0;  ///< Of the largest single process.
  std::int64_t read_bytes = 0;
  std::int64_t written_bytes = 0;
  std::int64_t minor_faults = 0;
  std::int64_t major_faults = 0;
  std::set<std::string> endings;  ///< Of the commands or tasks, each as "EXIT:SIGNAL".
  bool dumped_core = false;

  void add(const TaskTotals& other);
  /// A status as wait() gives it.
  void add_ending(int status);
  Usage usage() const;
};

enum class Role {
  command,     ///< An outermost `jobwatt run`.
  nested,      ///< A `jobwatt run` inside another.
  node_only,   ///< Keeps a node measured, and runs nothing.
  discovered,  ///< A rank that was recognised among the job's processes.
};

struct ExecutionEnd {
  Instant time;
  bool lost = false;  ///< Its wrapper ended without telling the sampler.
  std::optional<int> exit_code;
  std::optional<int> signal;
  std::optional<Usage> usage;
  std::optional<TaskTotals> tasks;
};

/// One round of one wrapper on the node; the node is measured while it has any. It is written at
/// its begin and again, whole, at its end, so either copy is enough.
struct Execution {
  std::string key;
  Role role = Role::command;
  int pid = 0;
  std::string launch;  ///< Tells apart the launches of a workflow, each of which has a rank 0.
  std::optional<int> rank;
  int round = 0;
  bool warmup = false;
  bool enclosed = false;  ///< Its processes are also those of another execution.
  std::string device;     ///< The name of its own series, if it has any.
  Instant begin;
  std::optional<ExecutionEnd> end;
};

/// The GPUs that an execution may use.
struct GpuUse {
  std::string execution;
  /// Each device, with how many GPUs a scheduler takes it for (dies, MIG instances).
  std::map<std::string, int> devices;
  bool operator==(const GpuUse&) const = default;
};

/// Something that the user should know.
struct Notice {
  std::string code;
  std::string message;
  bool operator==(const Notice&) const = default;
};

/// The node's memory at one moment, under the kernel's names.
struct MemoryState {
  std::map<std::string, std::int64_t> kib;  ///< Some of /proc/meminfo, and Cray's two files.
  std::map<std::string, std::map<std::string, std::int64_t>> huge_pages;  ///< By size.
  std::map<std::string, std::vector<std::int64_t>> free_blocks;           ///< By zone and order.
  std::int64_t page_bytes = 0;
};

/// The sampler finished in good order.
struct Closed {
  Instant time;
  bool abandoned = false;  ///< A wrapper had vanished.
  std::optional<MemoryState> memory;
};

namespace worker_state {
inline constexpr std::string_view running = "running";
inline constexpr std::string_view parking = "parking";  ///< It has not polled since it was asked.
inline constexpr std::string_view parked = "parked";
inline constexpr std::string_view waking = "waking";
inline constexpr std::string_view gone = "gone";
}  // namespace worker_state

struct WorkerReport {
  int rank = 0;
  int core = 0;
  std::string state;
};

/// The answer to a request of `jobwatt control` or, without a request, workers that have changed.
struct ControlEvent {
  Instant time;
  std::string request;
  std::string command;  ///< In plain words; empty unless it was to change something.
  std::vector<WorkerReport> workers;
};

using Event = std::variant<Anchor, Execution, GpuUse, Notice, Closed, ControlEvent>;

}  // namespace jobwatt::recording
