#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "markers/shm/layout.hpp"
#include "markers/shm/name_table.hpp"

namespace jobwatt::markers {

/// Fills one ThreadSlot. It takes no index or pointer from shared memory, so damage there cannot
/// crash the job. It lives in zeroed pages, most of which it never touches, and has no constructor.
class ThreadWriter {
 public:
  /// Null if there is no memory. The slot must be unused.
  static ThreadWriter* create(Segment& segment, std::uint32_t slot, const NameTables& names);
  static void destroy(ThreadWriter* writer);

  /// `clock` is asked only once the path is known, so that a first call is not timed.
  template <class Clock>
  void begin(std::uint32_t region, Clock clock, std::uint64_t calls = 1) {
    const Step& step = steps_[first_place(stack_[depth_].path, region)];
    const bool usual = step.key == key(stack_[depth_].path, region) && depth_ < max_depth;
    const std::uint16_t path = usual ? step.path : find_path(region);
    if (path == 0) return;
    const std::uint16_t outer = stack_[depth_].path;
    stack_[++depth_] = {static_cast<std::uint16_t>(region), path};
    slot_->paths[path].calls.add(calls);
    move(outer, path, true, clock());
  }

  void end(std::uint32_t region, Ticks now) {
    if (stack_[depth_].region == region && depth_ > 0 && excess_depth_ == 0) [[likely]] {
      pop(now);
    } else {
      end_mismatched(region, now);
    }
  }

  void add(std::uint32_t counter, double amount) {
    if (CounterCell* cell = cell_of(counter, amount)) cell->real.add(amount);
  }

  void add(std::uint32_t counter, std::int64_t amount) {
    CounterCell* cell = cell_of(counter, 0);
    if (cell == nullptr) return;
    std::int64_t sum = 0;
    if (__builtin_add_overflow(cell->whole.own(), amount, &sum)) [[unlikely]] {
      cell->real.add(static_cast<double>(amount));
    } else {
      cell->whole.set(sum);
    }
  }

  void set(std::uint32_t counter, double value, Ticks now);

  /// For when the thread ends: what it left open is closed and reported.
  void close_all(Ticks now);

  /// After a fork, this many ends belong to regions that the parent began and is timing.
  void inherit(std::uint32_t depth) { inherited_depth_ = depth; }

  std::uint32_t depth() const { return depth_ + excess_depth_ + inherited_depth_; }
  std::uint32_t own_depth() const { return depth_; }
  std::uint32_t innermost() const { return stack_[depth_].region; }
  bool is_open(std::uint32_t region) const;
  std::uint32_t slot() const { return slot_index_; }

 private:
  struct Frame {
    std::uint16_t region;
    std::uint16_t path;
  };
  struct Path {
    std::uint16_t region;
    std::uint16_t parent;
    std::uint16_t distinct_regions;
  };
  /// Where a begin leads from a path.
  struct Step {
    std::uint64_t key : 48;
    std::uint64_t path : 16;
  };

  static constexpr int step_bits = 14;
  static constexpr std::uint32_t step_places = 1U << step_bits;
  /// Limits the steps that lead back to an existing path, so that the table is at most 3/4 full.
  static constexpr std::uint32_t max_shortcuts = 4096;

  static std::uint64_t key(std::uint16_t from, std::uint32_t region) {
    return std::uint64_t{region} << 16 | from;
  }
  static std::uint32_t first_place(std::uint16_t from, std::uint32_t region) {
    return (region + (std::uint32_t{from} << 16)) * 0x9e3779b1U >> (32 - step_bits);
  }

  void move(std::uint16_t from, std::uint16_t to, bool begins, Ticks now) {
    ThreadSlot& slot = *slot_;
    const std::uint64_t event = events_++;
    slot.paths[from].time.add(stamp(now));
    slot.paths[to].time.add(-stamp(now));
    slot.ring[event % ring_events].set(RingEvent::of(now, begins, to).bits);
    slot.events_written.set(event + 1);
  }

  void pop(Ticks now) {
    --depth_;
    move(stack_[depth_ + 1].path, stack_[depth_].path, false, now);
  }

  CounterCell* cell_of(std::uint32_t counter, double value) {
    if (counter < counter_cells_.size() && counter_cells_[counter] && std::isfinite(value))
        [[likely]] {
      return counter_cells_[counter];
    }
    return make_cell(counter, value);
  }

  std::uint16_t find_path(std::uint32_t region);
  std::uint16_t step_from(std::uint16_t from, std::uint16_t region);
  std::uint16_t make_path(Path path);
  void end_mismatched(std::uint32_t region, Ticks now);
  CounterCell* make_cell(std::uint32_t counter, double value);

  Segment* segment_;
  ThreadSlot* slot_;
  const NameTables* names_;
  std::uint64_t events_;
  std::uint32_t slot_index_;
  std::uint32_t depth_;
  std::uint32_t excess_depth_;
  std::uint32_t inherited_depth_;
  std::uint32_t paths_used_;
  std::uint32_t nestings_;
  std::uint32_t shortcuts_;
  std::uint32_t counters_used_;
  std::array<Frame, max_depth + 1> stack_;
  std::array<Step, step_places> steps_;
  std::array<Path, max_paths> paths_;
  std::array<CounterCell*, id_bound(max_counters)> counter_cells_;
};

}  // namespace jobwatt::markers
