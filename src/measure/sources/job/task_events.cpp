#include "measure/sources/job/task_events.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "measure/sources/common/perf_event.hpp"

namespace jobwatt::measure {
namespace {

perf_event_attr event_of_nothing() {
  perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
  attributes.disabled = attributes.exclude_kernel = attributes.exclude_hv = attributes.use_clockid =
      1;
  attributes.clockid = CLOCK_BOOTTIME;
  return attributes;
}

rlim_t limit_of(decltype(RLIMIT_NOFILE) resource) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return limit.rlim_cur;
}

/// Rings count against the memory that a user may lock, which the job may need, as for io_uring. At
/// a quarter of their size, ours together stay within the 516 KiB that the kernel grants for each
/// CPU.
std::size_t ring_divisor(std::size_t cpus) {
  std::size_t divisor = 1;
  while (divisor < 4 && (cpus << 20) / divisor > limit_of(RLIMIT_MEMLOCK) / 2) divisor *= 2;
  return divisor;
}

}  // namespace

std::vector<int> TaskEvents::allowed_cpus() {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

void TaskEvents::Unmap::operator()(perf_event_mmap_page* page) const { ::munmap(page, bytes); }

std::optional<TaskEvents> TaskEvents::open(const perf_event_attr& extra, std::size_t ring_bytes) {
  // The rings belong to events that count nothing, so that they outlast every task.
  perf_event_attr of_ring = event_of_nothing();
  TaskEvents events;
  perf_event_attr& attributes = events.attributes_ = extra;
  attributes.exclude_kernel = attributes.exclude_hv = attributes.use_clockid = 1;
  attributes.clockid = CLOCK_BOOTTIME;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_TASK_CLOCK;
  attributes.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  attributes.inherit = attributes.inherit_stat = attributes.sample_id_all = 1;
  attributes.task = attributes.comm = attributes.comm_exec = 1;

  const auto page_bytes = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const std::vector<int> cpus = allowed_cpus();
  events.ring_bytes_ = std::max(ring_bytes / ring_divisor(cpus.size()), page_bytes);
  const std::size_t bytes = page_bytes + events.ring_bytes_;
  for (const int cpu : cpus) {
    Descriptor owner = open_perf_event(of_ring, 0, cpu);
    if (!owner) return std::nullopt;
    void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, owner.get(), 0);
    if (memory == MAP_FAILED) return std::nullopt;
    events.rings_.push_back(
        {cpu, std::move(owner), {static_cast<perf_event_mmap_page*>(memory), {bytes}}});
  }
  return events;
}

bool TaskEvents::attach(pid_t thread) {
  // The other descriptors are for the sensors, the wrappers and the recording.
  const auto is_full = [&] { return events_.size() + cpus() >= limit_of(RLIMIT_NOFILE) / 2; };
  if (events_.size() >= next_closing_ || is_full()) close_ended();
  if (is_full()) {
    errno = EMFILE;
    return false;
  }
  // Where a child inherits all events, the kernel may swap its own for ours, which tell of no exit.
  if (Descriptor kept = open_perf_event(event_of_nothing(), thread, -1))
    events_.push_back(std::move(kept));
  for (const Ring& ring : rings_) {
    Descriptor event = open_perf_event(attributes_, thread, ring.cpu);
    if (!event) return errno == ESRCH;
    if (::ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, ring.owner.get()) != 0) return false;
    events_.push_back(std::move(event));
  }
  return true;
}

/// An event hangs up once its thread and all that inherited it have ended.
void TaskEvents::close_ended() {
  std::erase_if(events_, [](const Descriptor& event) {
    pollfd state{event.get(), 0};
    return ::poll(&state, 1, 0) > 0 && (state.revents & POLLHUP) != 0;
  });
  next_closing_ = std::max(next_closing_, 2 * events_.size());
}

std::uint64_t TaskEvents::collect(Ring& ring, Instant until, std::vector<PerfRecord>& records) {
  perf_event_mmap_page& page = *ring.page;
  const std::string_view data(reinterpret_cast<const char*>(&page) + page.data_offset,
                              page.data_size);
  const std::uint64_t head = std::atomic_ref(page.data_head).load(std::memory_order_acquire);
  std::uint64_t tail = page.data_tail;
  while (tail < head) {
    const std::size_t place = tail % data.size();
    perf_event_header header{};
    std::memcpy(&header, &data[place], sizeof header);
    // An exit writes to the rings of all CPUs, and the kernel does not lock them for that.
    if (header.size < sizeof header + 16 || header.size % 8 != 0 || header.size > head - tail) {
      has_lost_records_ = true;
      return head;
    }
    std::string_view bytes = data.substr(place, header.size);
    if (bytes.size() < header.size)
      bytes = ring.wrapped.assign(bytes).append(data.substr(0, header.size - bytes.size()));
    PerfRecord record{header.type, header.misc, {}, bytes.substr(sizeof header)};
    const std::size_t time_offset = header.type == PERF_RECORD_SAMPLE ? 8 : record.body.size() - 8;
    record.time = Instant(Nanos(record.at<std::int64_t>(time_offset)));
    // What came since the drain began could overtake a record in a ring that has been read.
    if (record.time > until && record.time < until + 1min) break;
    const bool is_torn =
        header.type == PERF_RECORD_READ &&
        record.at<std::uint64_t>(8) > static_cast<std::uint64_t>((until - opened_ + 1s).count());
    has_lost_records_ |= is_torn || header.type == PERF_RECORD_LOST;
    if (!is_torn) records.push_back(record);
    tail += header.size;
  }
  return tail;
}

void TaskEvents::drain(const std::function<void(const PerfRecord&)>& handle) {
  const Instant until = BootClock::now();
  std::vector<PerfRecord> records;
  std::vector<std::uint64_t> tails;
  tails.reserve(rings_.size());
  for (Ring& ring : rings_) tails.push_back(collect(ring, until, records));
  std::ranges::stable_sort(records, {}, &PerfRecord::time);
  std::ranges::for_each(records, handle);
  for (std::size_t i = 0; i < rings_.size(); ++i)
    std::atomic_ref(rings_[i].page->data_tail).store(tails[i], std::memory_order_release);
}

}  // namespace jobwatt::measure
