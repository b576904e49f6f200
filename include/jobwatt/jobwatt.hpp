// The markers of <jobwatt/jobwatt.h> for C++17 and later.
#ifndef JOBWATT_JOBWATT_HPP
#define JOBWATT_JOBWATT_HPP

#include <jobwatt/jobwatt.h>

#include <atomic>
#include <cstdint>
#include <type_traits>

namespace jobwatt {

/// Keeps a region open until the end of its scope, however that is left.
class ScopedRegion {
 public:
  explicit ScopedRegion(jobwatt_region region) noexcept : region_(region) { jobwatt_begin(region); }
  /// Looks the name up each time. JOBWATT_REGION does so only once.
  explicit ScopedRegion(const char* name) noexcept
      : ScopedRegion(jobwatt_measured() != 0 ? jobwatt_region_get(name) : jobwatt_region{}) {}
  ScopedRegion(const ScopedRegion&) = delete;
  ScopedRegion& operator=(const ScopedRegion&) = delete;
  ~ScopedRegion() { jobwatt_end(region_); }

 private:
  jobwatt_region region_;
};

/// A counter named "namespace:function:property".
template <class Value>
class Counter {
  static_assert(std::is_arithmetic_v<Value>, "a counter holds integers or reals");

 public:
  explicit Counter(const char* name) noexcept : counter_(jobwatt_counter_get(name, type())) {}

  void add(Value amount) const noexcept {
    if constexpr (std::is_integral_v<Value>) {
      jobwatt_add_i64(counter_, static_cast<std::int64_t>(amount));
    } else {
      jobwatt_add(counter_, static_cast<double>(amount));
    }
  }

  void set(Value value) const noexcept { jobwatt_set(counter_, static_cast<double>(value)); }

 private:
  static constexpr jobwatt_type type() {
    if (std::is_integral_v<Value>) return sizeof(Value) <= 4 ? JOBWATT_INT32 : JOBWATT_INT64;
    return sizeof(Value) <= 4 ? JOBWATT_FLOAT : JOBWATT_DOUBLE;
  }

  jobwatt_counter counter_;
};

/// A thread that "jobwatt control" can park and wake.
class Worker {
 public:
  explicit Worker(int core = -1) noexcept : worker_(jobwatt_worker_register(core)) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { unregister(); }

  /// Between tasks. While the worker is parked, it waits here.
  void poll() const noexcept { jobwatt_poll(worker_); }
  /// From any thread. A parked worker wakes.
  void unregister() noexcept {
    if (registered_.exchange(false)) jobwatt_worker_unregister(worker_);
  }

 private:
  jobwatt_worker worker_;
  std::atomic<bool> registered_{true};
};

}  // namespace jobwatt

#define JOBWATT_PASTE_TOKENS(left, right) left##right
#define JOBWATT_PASTE(left, right) JOBWATT_PASTE_TOKENS(left, right)

/// Marks the rest of the enclosing scope. The name is taken on the first pass.
#define JOBWATT_REGION(name)                                                                       \
  static const jobwatt_region JOBWATT_PASTE(jobwatt_handle_, __LINE__) = jobwatt_region_get(name); \
  const ::jobwatt::ScopedRegion JOBWATT_PASTE(jobwatt_scope_,                                      \
                                              __LINE__)(JOBWATT_PASTE(jobwatt_handle_, __LINE__))

#endif
