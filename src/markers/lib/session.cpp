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

struct WriterSlot {
  std::atomic<bool> vacated;
  std::atomic<ThreadWriter*> writer;
};

struct ThreadState {
  bool refused;
  std::uint32_t inherited_depth;
};

constinit std::atomic<Segment*> shared_segment;
constinit std::array<WriterSlot, max_threads> slots{};
constinit std::atomic<std::uint32_t> slots_used;
constinit thread_local ThreadState this_thread __attribute__((tls_model("initial-exec"))) = {};
pthread_key_t thread_exit_key;

void set_active(bool active) {
  __atomic_store_n(&jobwatt_active, active ? 1 : 0, __ATOMIC_RELAXED);
}

/// Threads that race here each make a segment, so that none waits, and all but one drop theirs.
Segment* connect() {
  if (Segment* known = shared_segment.load()) return known;
  const SharedMemory made = make_segment(tick_source);
  if (made.segment == nullptr) {
    const int failure = errno;
    send_to_attached(-1);
    sampler.send(MessageKind::no_segment, failure, "");
    set_active(false);
    return nullptr;
  }
  Segment* existing = nullptr;
  if (!shared_segment.compare_exchange_strong(existing, made.segment)) {
    Unmap()(made.segment);
  } else {
    const bool has_attached = send_to_attached(made.fd);
    if (sampler && !hand_over(sampler, made.fd) && !has_attached) set_active(false);
  }
  ::close(made.fd);
  return shared_segment.load();
}

ThreadWriter* take_slot(Segment& segment) {
  std::uint32_t used = slots_used.load();
  for (std::uint32_t slot = 0; slot < used; ++slot) {
    if (slots[slot].vacated.load() && slots[slot].vacated.exchange(false)) {
      return slots[slot].writer.load();
    }
  }
  do {
    if (used == max_threads) return nullptr;
  } while (!slots_used.compare_exchange_weak(used, used + 1));
  segment.threads_used.fetch_add(1);
  if (!open_slot(segment.threads[used])) return nullptr;
  return slots[used].writer = ThreadWriter::create(segment, used, names);
}

void leave_thread(void* /*value*/) {
  ThreadWriter* writer = this_writer;
  if (writer == nullptr) return;
  writer->close_all(read_ticks(tick_source));
  this_writer = nullptr;
  slots[writer->slot()].vacated.store(true);
}

void start_afresh_in_child() {
  const ErrnoGuard errno_guard;
  if (this_writer) this_thread.inherited_depth = this_writer->depth();
  reattach_in_child();
  forget_workers_in_child();
  this_thread.refused = false;
  this_writer = nullptr;
  const std::uint32_t used = slots_used.exchange(0);
  for (std::uint32_t slot = 0; slot < used; ++slot) {
    slots[slot].vacated = false;
    if (ThreadWriter* writer = slots[slot].writer.exchange(nullptr)) ThreadWriter::destroy(writer);
  }
  if (Segment* parents = shared_segment.exchange(nullptr)) Unmap()(parents);
}

[[gnu::constructor]] void on_load() {
  const ErrnoGuard errno_guard;
  sampler = Destination::find();
  if (sampler) activate();
}

/// Other threads may still be marking, so nothing is taken down.
[[gnu::destructor]] void on_process_exit() {
  if (Segment* segment = shared_segment.load()) {
    segment->exited_at.set(read_ticks(tick_source));
  }
}

}  // namespace

bool activate() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static bool is_ready = false;
  ::pthread_once(&once, [] {
    tick_source = best_tick_source();
    is_ready = ::pthread_key_create(&thread_exit_key, leave_thread) == 0 &&
               ::pthread_atfork(nullptr, nullptr, start_afresh_in_child) == 0;
  });
  set_active(is_ready);
  return is_ready;
}

void deactivate() { set_active(false); }

bool has_segment() { return shared_segment.load() != nullptr; }

ThreadWriter* enter_thread() {
  if (jobwatt_measured() == 0 || this_thread.refused) return nullptr;
  const ErrnoGuard errno_guard;
  Segment* segment = connect();
  // If nobody listens, this marker's end will not be seen, and a later sampler would find it open.
  if (segment == nullptr || jobwatt_measured() == 0) return nullptr;
  this_writer = take_slot(*segment);
  if (this_writer == nullptr) {
    this_thread.refused = true;
    segment->report(Problem::too_many_threads);
    return nullptr;
  }
  // With no sampler from the start, any number of regions may have begun unseen.
  this_writer->inherit(sampler ? this_thread.inherited_depth : max_depth);
  this_thread.inherited_depth = 0;
  ::pthread_setspecific(thread_exit_key, this_writer);
  return this_writer;
}

void report(Problem problem) {
  if (jobwatt_measured() == 0) return;
  const ErrnoGuard errno_guard;
  if (Segment* segment = connect()) segment->report(problem);
}

}  // namespace jobwatt::markers::lib
