#include <jobwatt/jobwatt.h>

#include <algorithm>

#include "markers/lib/host.hpp"
#include "markers/lib/session.hpp"
#include "markers/shm/mapping.hpp"
#include "markers/shm/worker_table.hpp"

namespace jobwatt::markers::lib {
namespace {

constexpr std::int64_t wait_ns = 250'000'000;

constinit std::atomic<WorkerTable*> shared_table;

/// Racing threads each make a worker table, so that none waits. Unless the sampler allows control,
/// nobody takes it, and nothing is ever asked.
WorkerTable* connect_worker_table() {
  if (WorkerTable* known = shared_table.load()) return known;
  const int fd = make_sealed_memory("jobwatt-workers", sizeof(WorkerTable));
  if (fd < 0) return nullptr;
  auto* made = static_cast<WorkerTable*>(
      map_pages(sizeof(WorkerTable), PROT_READ | PROT_WRITE, MAP_SHARED, fd));
  WorkerTable* existing = nullptr;
  if (made && !shared_table.compare_exchange_strong(existing, made)) {
    ::munmap(made, sizeof(WorkerTable));
  } else if (made) {
    hand_over(sampler.followed_by(control_suffix), fd);
  }
  ::close(fd);
  return shared_table.load();
}

bool take_cell(WorkerTable& table, std::uint32_t number) {
  WorkerState expected = WorkerState::absent;
  if (!table.workers[number].state.compare_exchange_strong(expected, WorkerState::running)) {
    return false;
  }
  table.workers[number].asked = 0;
  std::uint32_t bound = table.bound;
  while (bound <= number && !table.bound.compare_exchange_weak(bound, number + 1)) continue;
  return true;
}

WorkerCell* cell_of(jobwatt_worker worker) {
  return reinterpret_cast<WorkerCell*>(const_cast<std::uint32_t*>(worker.asked));
}

/// Counts only the time that this process has run, since a suspended job's sampler stops too.
void stay_parked(WorkerCell& cell, const WorkerTable& table) {
  std::uint32_t last_heartbeat = table.heartbeat;
  std::int64_t silent_ns = 0;
  while (cell.asked != 0 && silent_ns < heartbeat_timeout_ns) {
    const Ticks before = monotonic_ns();
    cell.await_release({.tv_nsec = wait_ns});
    silent_ns += std::min(wait_ns, static_cast<std::int64_t>(monotonic_ns() - before));
    if (const std::uint32_t beat = table.heartbeat; beat != last_heartbeat) {
      last_heartbeat = beat;
      silent_ns = 0;
    }
  }
  if (silent_ns >= heartbeat_timeout_ns) cell.asked = 0;
}

}  // namespace

void forget_workers_in_child() {
  // Inherited handles point into it, so it is replaced by zeroed pages.
  if (WorkerTable* parents = shared_table.exchange(nullptr)) {
    // NOLINTNEXTLINE(bugprone-unused-return-value): a child cannot report it
    (void)::mmap(parents, sizeof(WorkerTable), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  }
}

}  // namespace jobwatt::markers::lib

using namespace jobwatt::markers;

jobwatt_worker jobwatt_worker_register(int core) {
  if (jobwatt_measured() == 0) return {};
  const lib::ErrnoGuard errno_guard;
  WorkerTable* table = lib::connect_worker_table();
  if (table == nullptr) return {};
  const auto first = static_cast<std::uint32_t>(std::max(core, 0));
  const std::uint32_t end = std::min(max_workers, core < 0 ? UINT32_MAX : first + 1);
  for (std::uint32_t number = first; number < end; ++number) {
    if (lib::take_cell(*table, number)) {
      return {reinterpret_cast<const std::uint32_t*>(&table->workers[number].asked)};
    }
  }
  lib::report(Problem::worker_refused);
  return {};
}

void jobwatt_worker_poll(jobwatt_worker worker) {
  WorkerCell* cell = lib::cell_of(worker);
  const WorkerTable* table = lib::shared_table.load();
  if (cell == nullptr || cell->asked == 0 || table == nullptr) return;
  WorkerState expected = WorkerState::running;
  if (!cell->state.compare_exchange_strong(expected, WorkerState::parked)) return;
  const lib::ErrnoGuard errno_guard;
  lib::stay_parked(*cell, *table);
  expected = WorkerState::parked;
  cell->state.compare_exchange_strong(expected, WorkerState::running);
}

void jobwatt_worker_unregister(jobwatt_worker worker) {
  WorkerCell* cell = lib::cell_of(worker);
  if (cell == nullptr) return;
  const lib::ErrnoGuard errno_guard;
  cell->state = WorkerState::absent;
  cell->release();
}
