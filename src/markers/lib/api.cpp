#include <jobwatt/jobwatt.h>

#include <cerrno>
#include <cstring>

#include "markers/lib/attach.h"
#include "markers/lib/session.hpp"

namespace {

using jobwatt::markers::Problem;
using jobwatt::markers::ThreadWriter;
namespace lib = jobwatt::markers::lib;

inline ThreadWriter* writer_for(std::uint32_t id) {
  if (ThreadWriter* writer = lib::this_writer) [[likely]] {
    return writer;
  }
  return id != 0 && jobwatt_measured() != 0 ? lib::enter_thread() : nullptr;
}

inline jobwatt::markers::Ticks ticks_now() {
  return jobwatt::markers::read_ticks(lib::tick_source);
}

template <class Table>
std::uint32_t look_up(Table& table, const char* name, std::uint16_t type, Problem if_full) {
  const std::size_t length = name ? ::strnlen(name, jobwatt::markers::max_name_bytes + 1) : 0;
  if (length == 0) {
    lib::report(Problem::empty_name);
    return 0;
  }
  if (length > jobwatt::markers::max_name_bytes) lib::report(Problem::long_name);
  const int earlier = errno;
  const std::uint32_t id = table.intern({name, length}, type);
  errno = earlier;
  if (id == 0) lib::report(if_full);
  return id;
}

}  // namespace

jobwatt_region jobwatt_region_get(const char* name) {
  return {look_up(lib::names.regions, name, 0, Problem::too_many_regions)};
}

jobwatt_counter jobwatt_counter_get(const char* name, jobwatt_type type) {
  return {look_up(lib::names.counters, name, static_cast<std::uint16_t>(type & 3),
                  Problem::too_many_counters)};
}

int jobwatt_is_measured() { return jobwatt_measured(); }

void jobwatt_region_begin(jobwatt_region region) {
  if (ThreadWriter* writer = writer_for(region.id)) writer->begin(region.id, ticks_now);
}

void jobwatt_region_resume(jobwatt_region region) {
  if (ThreadWriter* writer = writer_for(region.id)) writer->begin(region.id, ticks_now, 0);
}

unsigned jobwatt_depth() { return lib::this_writer ? lib::this_writer->own_depth() : 0; }

jobwatt_region jobwatt_innermost() {
  return {lib::this_writer ? lib::this_writer->innermost() : 0};
}

void jobwatt_region_end(jobwatt_region region) {
  if (ThreadWriter* writer = writer_for(region.id)) writer->end(region.id, ticks_now());
}

void jobwatt_counter_add(jobwatt_counter counter, double amount) {
  if (ThreadWriter* writer = writer_for(counter.id)) writer->add(counter.id, amount);
}

void jobwatt_counter_add_i64(jobwatt_counter counter, int64_t amount) {
  if (ThreadWriter* writer = writer_for(counter.id)) writer->add(counter.id, amount);
}

void jobwatt_counter_set(jobwatt_counter counter, double value) {
  if (ThreadWriter* writer = writer_for(counter.id)) writer->set(counter.id, value, ticks_now());
}

void jobwatt_counter_set_i64(jobwatt_counter counter, int64_t value) {
  jobwatt_counter_set(counter, static_cast<double>(value));
}
