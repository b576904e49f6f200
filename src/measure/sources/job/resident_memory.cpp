#include "measure/sources/job/resident_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/process.hpp"
#include "measure/sources/common/describe.hpp"

namespace jobwatt::measure {
namespace {

// Walking the page tables of a larger process could hold up its mmap() for a tenth of a second.
constexpr std::int64_t most_pages_to_walk = std::int64_t{1} << 21;
// The job's other figures are read in between, so measuring pauses after this much CPU time.
constexpr Nanos measuring_slice = 50ms;

std::int64_t page_kib() {
  static const std::int64_t kib = sysconf(_SC_PAGESIZE) / 1024;
  return kib;
}

bool is_significant(std::int64_t part, std::int64_t whole) { return part > whole / 50; }

}  // namespace

void ResidentMemory::update(Processes processes) {
  ++updates_;
  for (const LiveProcess* process : processes) {
    const auto known = sizes_.find(process->pid);
    if (known == sizes_.end() || known->second.stat.start_ticks != process->stat.start_ticks) {
      add(*process);
    } else if (known->second.update != updates_) {
      refresh(known->second, process->stat);
    }
  }
  std::erase_if(sizes_, [&](const auto& entry) {
    if (entry.second.update == updates_) return false;
    changed_kib_ += entry.second.resident;
    return true;
  });
  updated_at_ = BootClock::now();

  if (to_measure_.empty() && needs_measuring(processes)) {
    for (const auto& [pid, sizes] : sizes_) to_measure_.push_back(pid);
    changed_kib_ = 0;
  }
  if (!to_measure_.empty()) {
    const std::int64_t estimated = kib(processes);
    const std::int64_t uncertain = uncertain_kib();
    measure_some();
    if (to_measure_.empty()) {
      finish_measuring();
      // Where the allocator keeps giving memory back, faults are many and copy nothing.
      if (is_significant(uncertain, estimated))
        faults_copy_pages_ = kib(processes) - estimated > uncertain / 10;
    }
  }
  const std::int64_t now = kib(processes);
  peak_kib_ = std::max(peak_kib_, now);
  if (sizes_.size() > 1) possible_peak_kib_ = std::max(possible_peak_kib_, now + uncertain_kib());
}

std::int64_t ResidentMemory::kib(Processes processes) const {
  std::int64_t own = 0;
  std::int64_t proportional = 0;
  std::int64_t most_mapped = 0;
  std::int64_t largest = 0;
  for (const LiveProcess* process : processes) {
    const auto known = sizes_.find(process->pid);
    if (known == sizes_.end()) continue;
    const Sizes& sizes = known->second;
    own += sizes.own();
    most_mapped = std::max(most_mapped, sizes.mapped());
    largest = std::max({largest, sizes.resident, sizes.new_high_water});
    const auto& then = sizes.measured;
    proportional +=
        then ? std::clamp<std::int64_t>(then->proportional + sizes.anonymous - then->anonymous, 0,
                                        sizes.resident)
             : sizes.own();
  }
  // Each is a lower bound. The proportional sizes lack the part of a library that falls to other
  // jobs, and the part of a page that fell to a process which has ended since.
  return std::max({own + most_mapped, proportional, largest});
}

void ResidentMemory::add(const LiveProcess& process) {
  const ProcessStat& stat = process.stat;
  Sizes sizes{.stat = stat, .folder = proc_folder(process.pid), .update = updates_};
  read_status(sizes);
  // An older process may have had its peak before the measurement.
  if (Instant((stat.start_ticks + 1) * clock_tick()) < updated_at_) sizes.new_high_water = 0;
  const std::int64_t faulted = stat.own_faults * page_kib();
  if (stat.is_bare_fork) {
    const auto parent = sizes_.find(stat.parent);
    const std::int64_t beyond_parent =
        parent == sizes_.end() ? 0 : sizes.anonymous - parent->second.anonymous;
    sizes.inherited = sizes.anonymous - std::clamp<std::int64_t>(beyond_parent, 0, faulted);
    sizes.maybe_copied = faulted - sizes.own();
    if (parent != sizes_.end()) parent->second.has_forked = true;
  }
  sizes_.insert_or_assign(process.pid, std::move(sizes));
}

void ResidentMemory::refresh(Sizes& sizes, const ProcessStat& stat) {
  const ProcessStat before = std::exchange(sizes.stat, stat);
  sizes.update = updates_;
  sizes.new_high_water = 0;
  if (stat.own_faults == before.own_faults && stat.resident_pages == before.resident_pages) return;
  if (before.is_bare_fork && !stat.is_bare_fork) {
    sizes = {.stat = stat, .folder = sizes.folder, .update = updates_};
  }
  const std::int64_t resident_before = sizes.resident;
  read_status(sizes);
  const std::int64_t faulted = (stat.own_faults - before.own_faults) * page_kib();
  const std::int64_t copied = std::max<std::int64_t>(
      faulted - std::max<std::int64_t>(sizes.resident - resident_before, 0), 0);
  sizes.maybe_copied += copied;
  changed_kib_ += copied;
}

void ResidentMemory::read_status(Sizes& sizes) {
  // A process that is ending has none of these lines.
  const std::string_view text = SensorFile(sizes.folder / "status").whole(buffer_).value_or("");
  const std::int64_t resident = keyed_number(text, "VmRSS:").value_or(0);
  changed_kib_ += std::abs(resident - std::exchange(sizes.resident, resident));
  sizes.anonymous = keyed_number(text, "RssAnon:").value_or(resident);
  sizes.inherited = std::min(sizes.inherited, sizes.anonymous);
  const std::int64_t high_water = keyed_number(text, "VmHWM:").value_or(0);
  if (high_water > sizes.high_water) sizes.new_high_water = sizes.high_water = high_water;
}

bool ResidentMemory::needs_measuring(Processes processes) const {
  if (sizes_.size() < 2 || changed_kib_ == 0 || updated_at_ < next_measuring_) return false;
  std::int64_t all_resident = 0;
  for (const auto& [pid, sizes] : sizes_) all_resident += sizes.resident;
  const std::int64_t estimate = kib(processes);
  return is_significant(changed_kib_, estimate) &&
         is_significant(all_resident - estimate, estimate) && budget_.has_credit();
}

void ResidentMemory::measure_some() {
  const Nanos start = thread_cpu_time();
  while (!to_measure_.empty() && thread_cpu_time() - start < measuring_slice) {
    if (const auto known = sizes_.find(to_measure_.back()); known != sizes_.end()) {
      read_status(known->second);
      measure(known->second);
    }
    to_measure_.pop_back();
  }
  budget_.spend(thread_cpu_time() - start);
}

void ResidentMemory::measure(Sizes& sizes) const {
  const auto parent = sizes_.find(sizes.stat.parent);
  // Between vfork() and exec() a child has its parent's very page tables, and the same sizes.
  if (sizes.stat.is_bare_fork && parent != sizes_.end() &&
      parent->second.stat.resident_pages == sizes.stat.resident_pages) {
    return;
  }
  if (!sizes.stat.is_bare_fork && !sizes.has_forked &&
      !is_significant(sizes.mapped(), sizes.resident)) {
    sizes.being_measured = {sizes.anonymous, sizes.anonymous};
    return;
  }
  const auto text = sizes.resident / page_kib() > most_pages_to_walk
                        ? std::nullopt
                        : read_file(sizes.folder / "smaps_rollup");
  const auto proportional = keyed_number(text.value_or(""), "Pss:");
  sizes.is_unmeasurable = !proportional;
  if (!proportional) return;
  sizes.being_measured = {*proportional,
                          keyed_number(text.value_or(""), "Anonymous:").value_or(sizes.anonymous)};
}

/// The new sizes take effect together, because old and new ones would count some pages twice.
void ResidentMemory::finish_measuring() {
  for (auto& [pid, sizes] : sizes_) {
    // One that has ended meanwhile has left its part to those that were measured after it.
    read_status(sizes);
    sizes.measured = std::exchange(sizes.being_measured, std::nullopt);
    if (sizes.measured) sizes.maybe_copied = 0;
  }
  next_measuring_ = BootClock::now() + 500ms;
  // The measurement stands for the time since the last one too.
  possible_peak_kib_ = 0;
}

std::int64_t ResidentMemory::uncertain_kib() const {
  std::int64_t maybe_copied = 0;
  std::int64_t inherited = 0;
  std::int64_t unmeasured_mapped = 0;
  std::int64_t most_mapped = 0;
  for (const auto& [pid, sizes] : sizes_) {
    if (faults_copy_pages_ || sizes.is_unmeasurable) maybe_copied += sizes.maybe_copied;
    inherited += sizes.inherited;
    if (sizes.is_unmeasurable) unmeasured_mapped += sizes.mapped();
    most_mapped = std::max(most_mapped, sizes.mapped());
  }
  return std::min(maybe_copied, inherited) +
         std::max<std::int64_t>(unmeasured_mapped - most_mapped, 0);
}

}  // namespace jobwatt::measure
