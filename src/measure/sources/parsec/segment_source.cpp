#include <unistd.h>

#include <algorithm>
#include <list>

#include "base/counter_selection.hpp"
#include "base/error.hpp"
#include "measure/sources/parsec/totals.hpp"
#include "measure/sources/parsec/variables.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure::parsec {
namespace {

/// Beyond this many changes a second, totals are recorded less often than they are read.
constexpr double values_per_second = 1000;
constexpr Nanos longest_hold = 2s;

/// The segment of one execution.
struct FollowedSegment {
  std::uint32_t number = 0;
  ExecutionInfo execution;
  fs::path path;
  std::optional<Snapshot> stale;  ///< What was there before the job began, while it still is.
  bool stale_was_touched = false;
  std::string failure;  ///< Of the last reading.
  CounterTotals totals;
  Instant released;
  bool ended = false;

  bool is_stale(const Snapshot& now) {
    // A rerun may come to the very same values. But PaRSEC resizes the file before it wipes it, so
    // a new time counts only at the second look.
    if (stale && stale->has_same_bytes(now) &&
        (now.modified == stale->modified || (!std::exchange(stale_was_touched, true) && !ended))) {
      return true;
    }
    stale.reset();
    return false;
  }
};

class SegmentSource : public JobSource {
 public:
  SegmentSource(const std::string& counters, int nodes)
      : names_(parse_counter_selectors(counters)), nodes_(nodes) {
    add_device({.name = std::string(device_name::job)});
  }

  void started(const ExecutionInfo& execution) override {
    if (execution.counter_segment.empty()) return;
    const fs::path path = segment_path(execution.counter_segment);
    // A wrapper inside another inherits a name that the user chose.
    const auto has_it = [&](const FollowedSegment& each) {
      return each.path == path && !each.ended;
    };
    if (std::ranges::any_of(followed_, has_it)) return;
    FollowedSegment& followed = followed_.emplace_back(
        FollowedSegment{.number = next_number_++, .execution = execution, .path = path});
    try {
      followed.stale = read_segment(followed.path);
      // The job is under way if this sampler replaces one that died, which has recorded the rest.
      if (execution.has_begun) followed.totals.resume_from(*std::exchange(followed.stale, {}));
    } catch (const Error& error) {
      followed.failure = error.what();
    }
  }

  void ended(const std::string& execution) override {
    for (FollowedSegment& followed : followed_)
      followed.ended |= followed.execution.key == execution;
  }

  bool is_idle() const override { return followed_.empty(); }

  void read(Sample& sample) override {
    const Instant now = BootClock::now();
    recording::MarkTick tick{std::exchange(last_tick_, now), now};
    if (followed_.empty()) return;
    recording::Marks marks;
    for (FollowedSegment& followed : followed_) {
      poll(followed, marks);
      release(followed, tick, marks);
      if (followed.ended) conclude(followed, marks);
    }
    followed_.remove_if([](const FollowedSegment& followed) { return followed.ended; });
    if (!tick.processes.empty()) marks.ticks.push_back(std::move(tick));
    if (!marks.empty()) sample.set_marks(std::move(marks));
  }

 private:
  void poll(FollowedSegment& followed, recording::Marks& marks) try {
    Snapshot now = read_segment(followed.path);
    if (now.owner != geteuid()) throw Error(followed.path.native() + " belongs to another user");
    followed.failure.clear();
    if (followed.is_stale(now)) return;
    const Schema& schema = now.contents.schema;
    const std::optional<Snapshot>& last = followed.totals.last();
    const bool has_too_many_ranks = schema.ranks > nodes_ && !followed.execution.is_whole_node;
    const bool has_other_rank = last && last->contents.schema.rank != schema.rank;
    if (!followed.execution.rank && (has_too_many_ranks || has_other_rank)) {
      marks.note({"parsec-segment-shared"_warning,
                  "several PaRSEC ranks may have written to one segment, or to one on a node that "
                  "is not measured, so their counters are too low; give each its own with "
                  "LAUNCHER [OPTIONS] jobwatt run --parsec -- PROGRAM"});
    }
    followed.totals.add(std::move(now), names_, marks);
    has_read_any_ = true;
  } catch (const Error& error) {
    followed.failure = error.what();  // it is not there yet, or is being rewritten
  }

  void release(FollowedSegment& followed, recording::MarkTick& tick,
               recording::Marks& marks) const {
    const auto waiting = static_cast<double>(followed.totals.changed() * followed_.size());
    const Nanos hold = std::min(longest_hold, from_seconds(waiting / values_per_second));
    const bool is_due = waiting > 0 && tick.end - followed.released >= hold;
    if (!followed.totals.last() || !(is_due || followed.ended)) return;
    followed.released = tick.end;
    const recording::ProcessMarks& process_marks =
        tick.processes.emplace_back(recording::ProcessMarks{.process = followed.number,
                                                            .ended = followed.ended,
                                                            .counters = followed.totals.release()});
    for (const recording::CounterValue& value : process_marks.counters)
      names_.describe_counter(value.counter, marks);
    marks.processes[followed.number] = {
        .execution = followed.execution.key,
        .rank = followed.execution.rank.value_or(followed.totals.last()->contents.schema.rank)};
  }

  void conclude(const FollowedSegment& followed, recording::Marks& marks) const {
    const bool exists = ::access(followed.path.c_str(), F_OK) == 0;
    const std::optional<Snapshot>& last = followed.totals.last();
    if (exists && !followed.failure.empty()) {
      marks.note({"parsec-segment-unreadable"_warning, followed.failure, 1});
    } else if (followed.stale) {
      marks.note({"parsec-segment-stale"_warning,
                  followed.path.native() + " was left by an earlier program, and is ignored", 1});
    } else if (!last && (followed.execution.rank || !has_read_any_)) {
      // A wrapper around the launcher has no segment if the ranks have their own.
      marks.note({"parsec-no-segment"_warning,
                  "no PaRSEC segment appeared; PaRSEC makes one with its first taskpool, if it "
                  "was built with PARSEC_PROF_TRACE",
                  1});
    } else if (last && last->contents.values[per_eu].empty()) {
      marks.note({"parsec-no-properties"_warning,
                  "PaRSEC exported no property: its JDF files declare none that is selected"});
    }
    // PaRSEC never removes a segment.
    if (is_our_segment(followed.execution.counter_segment)) ::unlink(followed.path.c_str());
  }

  NodeNames names_;
  int nodes_;
  std::list<FollowedSegment> followed_;
  std::uint32_t next_number_ = 0;
  Instant last_tick_ = BootClock::now();
  bool has_read_any_ = false;
};

Discovery follow_segments(const SourceContext& context) {
  return {.source = std::make_unique<SegmentSource>(context.counters, context.nodes)};
}

}  // namespace
}  // namespace jobwatt::measure::parsec

namespace jobwatt::measure {

extern const SourceType parsec_source{
    .name = "parsec",
    .description = "PaRSEC's properties",
    .discover = parsec::follow_segments,
    .can_block = false,
    .measures_job = true,
    .runs_as_root = false,  // site mode takes nothing from a job's processes
    .is_sensor = false,
};

}  // namespace jobwatt::measure
