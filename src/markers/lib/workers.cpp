#include <jobwatt/jobwatt.h>

#include <algorithm>

#include "markers/lib/host.hpp"
#include "markers/lib/session.hpp"
#include "markers/shm/board.hpp"
#include "markers/shm/mapping.hpp"

namespace jobwatt::marker {
namespace {

using channel::Board;
using channel::WorkerCell;
using channel::WorkerState;

constexpr std::int64_t nap_ns = 250'000'000;

constinit std::atomic<Board*> shared_board;

/// Racing threads each make a board, so that none waits. Unless the sampler allows control, nobody
/// takes it, and nothing is ever asked.
Board* connect_board() {
  if (Board* known = shared_board.load()) return known;
  const int fd = make_sealed_memory("jobwatt-workers", sizeof(Board));
  if (fd < 0) return nullptr;
  auto* made = static_cast<Board*>(
      channel::map_pages(sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, fd));
  Board* rival = nullptr;
  if (made && !shared_board.compare_exchange_strong(rival, made)) {
    ::munmap(made, sizeof(Board));
  } else if (made) {
    hand_over(sampler.followed_by(channel::control_suffix), fd);
  }
  ::close(fd);
  return shared_board.load();
}

bool take_cell(Board& board, std::uint32_t number) {
  WorkerState expected = WorkerState::absent;
  if (!board.workers[number].state.compare_exchange_strong(expected, WorkerState::running)) {
    return false;
  }
  board.workers[number].asked = 0;
  std::uint32_t bound = board.bound;
  while (bound <= number && !board.bound.compare_exchange_weak(bound, number + 1)) continue;
  return true;
}

WorkerCell* cell_of(jobwatt_worker worker) {
  return reinterpret_cast<WorkerCell*>(const_cast<std::uint32_t*>(worker.asked));
}

/// Counts only the time that this process has run, since a suspended job's sampler stops too.
void stay_parked(WorkerCell& cell, const Board& board) {
  std::uint32_t heard = board.heartbeat;
  std::int64_t silent_ns = 0;
  while (cell.asked != 0 && silent_ns < channel::heartbeat_patience_ns) {
    const channel::Ticks before = channel::monotonic_ns();
    cell.await_release({.tv_nsec = nap_ns});
    silent_ns += std::min(nap_ns, static_cast<std::int64_t>(channel::monotonic_ns() - before));
    if (const std::uint32_t beat = board.heartbeat; beat != heard) {
      heard = beat;
      silent_ns = 0;
    }
  }
  if (silent_ns >= channel::heartbeat_patience_ns) cell.asked = 0;
}

}  // namespace

void forget_workers_in_child() {
  // Inherited handles point into it, so it gives way to zeros.
  if (Board* parents = shared_board.exchange(nullptr)) {
    // NOLINTNEXTLINE(bugprone-unused-return-value): a child cannot report it
    (void)::mmap(parents, sizeof(Board), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  }
}

}  // namespace jobwatt::marker

jobwatt_worker jobwatt_worker_register(int core) {
  namespace channel = jobwatt::channel;
  if (jobwatt_measured() == 0) return {};
  const jobwatt::marker::Unnoticed unnoticed;
  channel::Board* board = jobwatt::marker::connect_board();
  if (board == nullptr) return {};
  const auto first = static_cast<std::uint32_t>(std::max(core, 0));
  const std::uint32_t end = std::min(channel::max_workers, core < 0 ? UINT32_MAX : first + 1);
  for (std::uint32_t number = first; number < end; ++number) {
    if (jobwatt::marker::take_cell(*board, number)) {
      return {reinterpret_cast<const std::uint32_t*>(&board->workers[number].asked)};
    }
  }
  jobwatt::marker::report(channel::Problem::worker_refused);
  return {};
}

void jobwatt_worker_poll(jobwatt_worker worker) {
  using jobwatt::channel::WorkerState;
  jobwatt::channel::WorkerCell* cell = jobwatt::marker::cell_of(worker);
  const jobwatt::channel::Board* board = jobwatt::marker::shared_board.load();
  if (cell == nullptr || cell->asked == 0 || board == nullptr) return;
  WorkerState expected = WorkerState::running;
  if (!cell->state.compare_exchange_strong(expected, WorkerState::parked)) return;
  const jobwatt::marker::Unnoticed unnoticed;
  jobwatt::marker::stay_parked(*cell, *board);
  expected = WorkerState::parked;
  cell->state.compare_exchange_strong(expected, WorkerState::running);
}

void jobwatt_worker_unregister(jobwatt_worker worker) {
  jobwatt::channel::WorkerCell* cell = jobwatt::marker::cell_of(worker);
  if (cell == nullptr) return;
  const jobwatt::marker::Unnoticed unnoticed;
  cell->state = jobwatt::channel::WorkerState::absent;
  cell->release();
}
