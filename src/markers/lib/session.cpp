#include "markers/lib/session.hpp"

#include <jobwatt/jobwatt.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "markers/lib/host.hpp"
#include "markers/shm/mapping.hpp"

int jobwatt_active = 0;

namespace jobwatt::markers::lib {

constinit Destination sampler;
constinit NameTables names;
TickSource tick_source;
constinit thread_local ThreadWriter* this_writer __attribute__((tls_model("initial-exec"))) =
    nullptr;

namespace {

struct ThreadSlot {
  std::atomic<bool> vacated;
  std::atomic<ThreadWriter*> writer;
};

struct ThreadState {
  bool refused;
  std::uint32_t inherited_depth;
};

constinit std::atomic<Segment*> shared_segment;
constinit std::array<ThreadSlot, max_threads> seats{};
constinit std::atomic<std::uint32_t> seats_used;
constinit thread_local ThreadState notes __attribute__((tls_model("initial-exec"))) = {};
pthread_key_t thread_exit_key;

void set_active(bool active) {
  __atomic_store_n(&jobwatt_active, active ? 1 : 0, __ATOMIC_RELAXED);
}

/// Threads that race here each make a segment, so that none waits, and all but one drop theirs.
Segment* connect() {
  if (Segment* known = shared_segment.load()) return known;
  const SharedMemory made = make_segment(tick_source);
  if (made.segment == nullptr) {
    sampler.send(MessageKind::no_segment, errno, "");
    set_active(false);
    return nullptr;
  }
  Segment* rival = nullptr;
  if (!shared_segment.compare_exchange_strong(rival, made.segment)) {
    Unmap()(made.segment);
  } else if (!hand_over(sampler, made.fd)) {
    set_active(false);
  }
  ::close(made.fd);
  return shared_segment.load();
}

ThreadWriter* take_seat(Segment& segment) {
  std::uint32_t used = seats_used.load();
  for (std::uint32_t seat = 0; seat < used; ++seat) {
    if (seats[seat].vacated.load() && seats[seat].vacated.exchange(false)) {
      return seats[seat].writer.load();
    }
  }
  do {
    if (used == max_threads) return nullptr;
  } while (!seats_used.compare_exchange_weak(used, used + 1));
  segment.threads_used.fetch_add(1);
  if (!open_slot(segment.threads[used])) return nullptr;
  return seats[used].writer = ThreadWriter::create(segment, used, names);
}

void leave_thread(void* /*value*/) {
  ThreadWriter* writer = this_writer;
  if (writer == nullptr) return;
  writer->close_all(read_ticks(tick_source));
  this_writer = nullptr;
  seats[writer->slot()].vacated.store(true);
}

void start_afresh_in_child() {
  const ErrnoGuard errno_guard;
  if (this_writer) notes.inherited_depth = this_writer->depth();
  forget_workers_in_child();
  notes.refused = false;
  this_writer = nullptr;
  const std::uint32_t used = seats_used.exchange(0);
  for (std::uint32_t seat = 0; seat < used; ++seat) {
    seats[seat].vacated = false;
    if (ThreadWriter* writer = seats[seat].writer.exchange(nullptr)) ThreadWriter::destroy(writer);
  }
  if (Segment* parents = shared_segment.exchange(nullptr)) Unmap()(parents);
}

[[gnu::constructor]] void on_load() {
  const ErrnoGuard errno_guard;
  sampler = Destination::parse(::secure_getenv(address_variable));
  if (!sampler) return;
  tick_source = best_tick_source();
  set_active(::pthread_key_create(&thread_exit_key, leave_thread) == 0 &&
             ::pthread_atfork(nullptr, nullptr, start_afresh_in_child) == 0);
}

/// Other threads may still be marking, so nothing is taken down.
[[gnu::destructor]] void on_process_exit() {
  if (Segment* segment = shared_segment.load()) {
    segment->exited_at.set(read_ticks(tick_source));
  }
}

}  // namespace

ThreadWriter* enter_thread() {
  if (jobwatt_measured() == 0 || notes.refused) return nullptr;
  const ErrnoGuard errno_guard;
  Segment* segment = connect();
  if (segment == nullptr) return nullptr;
  this_writer = take_seat(*segment);
  if (this_writer == nullptr) {
    notes.refused = true;
    segment->report(Problem::too_many_threads);
    return nullptr;
  }
  this_writer->inherit(notes.inherited_depth);
  notes.inherited_depth = 0;
  ::pthread_setspecific(thread_exit_key, this_writer);
  return this_writer;
}

void report(Problem problem) {
  if (jobwatt_measured() == 0) return;
  const ErrnoGuard errno_guard;
  if (Segment* segment = connect()) segment->report(problem);
}

}  // namespace jobwatt::markers::lib
