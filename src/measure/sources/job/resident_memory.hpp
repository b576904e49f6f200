#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "measure/sources/job/cpu_budget.hpp"
#include "measure/sources/job/process_tree.hpp"

namespace jobwatt::measure {

/// The memory that processes hold together, in KiB, with a page that they share counted once.
///
/// Only a process's proportional set size tells what it shares. The kernel walks its page tables
/// for that, under the lock that its mmap() needs, so those sizes are measured within a budget. In
/// between, the figure follows the cheap sizes of /proc/PID/status and errs on the low side.
class ResidentMemory {
 public:
  using Processes = std::span<const LiveProcess* const>;

  /// Takes all of the job's processes, ancestors first.
  void update(Processes processes);
  /// The memory of some of those processes.
  std::int64_t kib(Processes processes) const;

  std::int64_t peak_kib() const { return peak_kib_; }
  /// What the peak may have been while the proportional sizes could not be measured.
  std::int64_t possible_peak_kib() const { return possible_peak_kib_; }

 private:
  struct MemoryReading {
    std::int64_t proportional = 0;
    std::int64_t anonymous = 0;
  };

  struct Sizes {
    ProcessStat stat;
    fs::path folder;
    std::uint64_t update = 0;  ///< The last one that listed it.
    std::int64_t resident = 0;
    std::int64_t anonymous = 0;
    std::int64_t inherited = 0;  ///< The anonymous memory that is taken to be its parent's.
    std::int64_t high_water = 0;
    std::int64_t new_high_water = 0;  ///< If it has risen since the update before.
    /// Faults that added no page since it was measured. Each may have copied a shared one.
    std::int64_t maybe_copied = 0;
    std::optional<MemoryReading> measured;
    std::optional<MemoryReading> being_measured;
    bool has_forked = false;
    bool is_unmeasurable = false;

    std::int64_t own() const { return std::max<std::int64_t>(anonymous - inherited, 0); }
    std::int64_t mapped() const { return resident - anonymous; }
  };

  void add(const LiveProcess& process);
  void refresh(Sizes& sizes, const ProcessStat& stat);
  void read_status(Sizes& sizes);
  bool needs_measuring(Processes processes) const;
  void measure_some();
  void measure(Sizes& sizes) const;
  void finish_measuring();
  std::int64_t uncertain_kib() const;

  std::unordered_map<pid_t, Sizes> sizes_;
  std::uint64_t updates_ = 0;
  Instant updated_at_ = BootClock::now();
  std::string buffer_;

  CpuBudget budget_{200ms, 0.0005};
  Instant next_measuring_ = BootClock::now() + 250ms;
  std::vector<pid_t> to_measure_;
  std::int64_t changed_kib_ = 0;  ///< Since the last measuring.
  bool faults_copy_pages_ = true;
  std::int64_t peak_kib_ = 0;
  std::int64_t possible_peak_kib_ = 0;
};

}  // namespace jobwatt::measure
