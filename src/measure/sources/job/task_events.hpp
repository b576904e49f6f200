#pragma once

#include <linux/perf_event.h>

#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"

namespace jobwatt::measure {

/// One record of a perf event, as perf_event_open(2) describes them.
struct PerfRecord {
  std::uint32_t type = 0;
  std::uint16_t misc = 0;
  Instant time;
  std::string_view body;  ///< After the header. It lasts only while it is being handled.

  /// 0 past the end.
  template <class Number>
  Number at(std::size_t offset) const {
    Number number{};
    if (offset + sizeof number <= body.size()) std::memcpy(&number, &body[offset], sizeof number);
    return number;
  }
  std::string_view text_at(std::size_t offset) const {
    const std::string_view rest = body.substr(std::min(offset, body.size()));
    return rest.substr(0, rest.find('\0'));
  }
  pid_t pid() const { return at<pid_t>(0); }
};

/// Task clocks that threads hand on to their children. They tell of each fork, exec and exit, and
/// of the CPU time of each thread that ends. The kernel needs one for each CPU, with a ring for
/// each.
class TaskEvents {
 public:
  /// What each of them adds to the making of a thread or a process.
  static constexpr Nanos cost_per_cpu = 2500ns;

  /// The CPUs on which this thread may run.
  static std::vector<int> allowed_cpus();
  /// `extra` may ask for samples and mappings. The rings may get less than `ring_bytes`. Nothing,
  /// with errno, on failure.
  static std::optional<TaskEvents> open(const perf_event_attr& extra, std::size_t ring_bytes);

  /// False, with errno, unless the thread is followed on every CPU or has ended.
  bool attach(pid_t thread);
  /// Hands over the records that have come, in the order of time.
  void drain(const std::function<void(const PerfRecord&)>& handle);

  std::size_t cpus() const { return rings_.size(); }
  std::size_t ring_bytes() const { return ring_bytes_; }
  bool has_lost_records() const { return has_lost_records_; }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(perf_event_mmap_page* page) const;
  };
  struct Ring {
    int cpu;
    Descriptor owner;
    std::unique_ptr<perf_event_mmap_page, Unmap> page;
    std::string wrapped;  ///< The record that crosses the ring's end, in one piece.
  };

  /// Returns the ring's new tail.
  std::uint64_t collect(Ring& ring, Instant until, std::vector<PerfRecord>& records);
  void close_ended();

  perf_event_attr attributes_{};
  Instant opened_ = BootClock::now();
  std::size_t ring_bytes_ = 0;
  std::vector<Ring> rings_;
  std::vector<Descriptor> events_;
  std::size_t next_closing_ = 1024;
  bool has_lost_records_ = false;
};

}  // namespace jobwatt::measure
