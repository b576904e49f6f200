#include "markers/shm/thread_writer.hpp"

#include <sys/mman.h>

// This file is also part of libjobwatt, and so may call nothing but libc.

namespace jobwatt::markers {

ThreadWriter* ThreadWriter::create(Segment& segment, std::uint32_t slot, const NameTables& names) {
  void* pages = ::mmap(nullptr, sizeof(ThreadWriter), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  auto* writer = static_cast<ThreadWriter*>(pages);
  writer->segment_ = &segment;
  writer->slot_ = &segment.threads[slot];
  writer->slot_index_ = slot;
  writer->names_ = &names;
  writer->paths_used_ = 1;
  writer->slot_->paths_used.set(1);
  writer->slot_->ready.set(magic);
  return writer;
}

void ThreadWriter::destroy(ThreadWriter* writer) { ::munmap(writer, sizeof(ThreadWriter)); }

std::uint16_t ThreadWriter::find_path(std::uint32_t region) {
  if (names_->regions.find(region) == nullptr) return 0;
  if (depth_ == max_depth) {
    ++excess_depth_;
    segment_->report(Problem::too_deep, region);
    return 0;
  }
  const auto narrow = static_cast<std::uint16_t>(region);
  if (const std::uint16_t path = step_from(stack_[depth_].path, narrow)) return path;
  // Counted as if it were outermost: its own figures stay exact, its callers' lose it.
  segment_->report(Problem::too_many_nestings, region);
  return step_from(0, narrow);
}

std::uint16_t ThreadWriter::step_from(std::uint16_t from, std::uint16_t region) {
  std::uint32_t place = first_place(from, region);
  for (; steps_[place].key != 0; place = (place + 1) % step_places) {
    if (steps_[place].key == key(from, region)) return steps_[place].path;
  }

  // Recursion returns to an earlier path with the same regions open, so that it adds few paths.
  std::uint16_t earlier = from;
  while (earlier != 0 && paths_[earlier].region != region) earlier = paths_[earlier].parent;
  std::uint16_t distinct = paths_[from].distinct_regions;
  if (earlier == 0) ++distinct;

  std::uint16_t path = earlier;
  if (earlier != 0 && paths_[earlier].distinct_regions == distinct) {
    if (shortcuts_ == max_shortcuts) return path;
    ++shortcuts_;
  } else {
    path = make_path({region, from, distinct});
    if (path == 0) return 0;
  }
  steps_[place].key = key(from, region) & ((std::uint64_t{1} << 48) - 1);
  steps_[place].path = path;
  return path;
}

std::uint16_t ThreadWriter::make_path(Path path) {
  const bool nested = path.parent != 0;
  if (paths_used_ == max_paths || (nested && nestings_ == max_nestings)) return 0;
  if (nested) ++nestings_;
  const auto index = static_cast<std::uint16_t>(paths_used_++);
  paths_[index] = path;
  names_->regions.find(path.region)->publish(segment_->region_names[path.region]);
  slot_->paths[index].parent.set(path.parent);
  slot_->paths[index].region.set(path.region);
  slot_->paths_used.set(paths_used_);
  return index;
}

bool ThreadWriter::is_open(std::uint32_t region) const {
  for (std::uint32_t level = depth_; level > 0; --level) {
    if (stack_[level].region == region) return true;
  }
  return false;
}

void ThreadWriter::end_mismatched(std::uint32_t region, Ticks now) {
  const Name* name = names_->regions.find(region);
  if (name == nullptr) return;
  if (excess_depth_ > 0) {
    --excess_depth_;
  } else if (depth_ == 0 && inherited_depth_ > 0) {
    --inherited_depth_;
  } else {
    name->publish(segment_->region_names[region]);
    segment_->report(Problem::mismatched_end, region);
    // The usual cause is an early return that skipped the ends of inner regions.
    if (!is_open(region)) return;
    while (stack_[depth_].region != region) pop(now);
    pop(now);
  }
}

void ThreadWriter::close_all(Ticks now) {
  if (depth_ > 0) segment_->report(Problem::left_open, stack_[depth_].region);
  while (depth_ > 0) pop(now);
  excess_depth_ = 0;
  inherited_depth_ = 0;
}

CounterCell* ThreadWriter::make_cell(std::uint32_t counter, double value) {
  const Name* name = names_->counters.find(counter);
  if (name == nullptr) return nullptr;
  name->publish(segment_->counter_names[counter]);
  if (!std::isfinite(value)) {
    segment_->report(Problem::not_finite, counter);
    return nullptr;
  }
  if (counters_used_ == max_counters) {
    segment_->report(Problem::too_many_counters);
    return nullptr;
  }
  CounterCell& cell = slot_->counters[counters_used_++];
  cell.counter.set(counter);
  slot_->counters_used.set(counters_used_);
  return counter_cells_[counter] = &cell;
}

void ThreadWriter::set(std::uint32_t counter, double value, Ticks now) {
  CounterCell* cell = cell_of(counter, value);
  if (cell == nullptr) return;
  const std::uint64_t sets = cell->sets.own();
  if (sets == 0 || value > cell->maximum.own()) cell->maximum.set(value);
  cell->sum.add(value);
  cell->last.set(value);
  cell->last_at.set(now);
  cell->sets.set(sets + 1);
}

}  // namespace jobwatt::markers
