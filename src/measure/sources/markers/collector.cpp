#include "measure/sources/markers/collector.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "measure/sources/markers/earlier_segments.hpp"

namespace jobwatt::measure {
namespace {

/// Counters are recorded at every tick until that would be more than this many values a second,
/// and then less often, down to once in the longest period. Their totals stay exact.
constexpr double counter_values_per_second = 1000;
constexpr Nanos longest_counter_period = 2s;

constexpr Nanos longest_call = 100ms;

recording::MarkProblem markers_lost(std::string_view why) {
  return {"markers-lost"_warning, fmt::format("the markers of a process did not arrive: {}", why)};
}

bool has_changes(const recording::ProcessMarks& process_marks) {
  return process_marks.ended || process_marks.edges > 0 || !process_marks.uses.empty() ||
         !process_marks.counters.empty();
}

markers::MarkerMessage mark_now(markers::MessageKind kind, const std::string& region) {
  const markers::Ticks now = markers::monotonic_ns();
  return {.head = {.kind = kind, .sent_ns = now}, .text = region, .received_ns = now};
}

}  // namespace

void MarkCollector::started(const ExecutionInfo& execution) {
  if (execution.is_discovered) return;
  ExecutionState state{execution};
  if (const auto outer = executions_.find(execution.enclosing); outer != executions_.end()) {
    state.within = outer->second.within;
    state.regions = outer->second.regions;
  }
  executions_.insert_or_assign(execution.key, std::move(state));
  if (listener_) return;
  try {
    listener_.emplace(address_, wake_);
    listener_failure_.clear();
  } catch (const std::exception& error) {
    listener_failure_ = error.what();  // it matters only if the job turns out to have markers
  }
}

void MarkCollector::ended(const std::string& execution) {
  if (const auto found = executions_.find(execution); found != executions_.end())
    found->second.ended = true;
}

/// A key that is unknown here is that of a wrapper on another node, or of an execution that is
/// over.
MarkCollector::ExecutionState* MarkCollector::execution_of(const markers::MarkerMessage& message) {
  const markers::ExecutionKey& key = message.head.execution;
  auto found = executions_.find({key.data(), ::strnlen(key.data(), key.size())});
  if (found == executions_.end()) {
    found = std::ranges::find_if(executions_, [](const auto& each) {
      const ExecutionInfo& info = each.second.info;
      return info.is_whole_node || (info.process && !info.process->is_wrapper);
    });
  }
  return found == executions_.end() ? nullptr : &found->second;
}

/// Without `memory` it is the sampler that writes the marks, for shells.
MarkCollector::MarkedMemory& MarkCollector::add_marking(
    const ExecutionState& execution, recording::MarkedProcess process,
    std::optional<markers::ReceivedMemory> memory, recording::Marks& marks) {
  if (markings_.size() == max_processes) {
    throw Error(fmt::format("over {} were marking at once", max_processes));
  }
  auto shell = memory ? nullptr : std::make_unique<ShellMarks>(clock_.span({}).origin);
  const markers::SegmentReader reader(memory ? memory->as<const markers::Segment>()
                                             : shell->segment());
  std::uint32_t root = 0;
  for (const std::string& name : execution.regions) root = names_.path(root, name, marks);
  return markings_.emplace_back(MarkedMemory{.number = next_number_++,
                                             .process = std::move(process),
                                             .memory = std::move(memory),
                                             .shell = std::move(shell),
                                             .reader = reader,
                                             .translator = ProcessTranslator(root),
                                             .within = execution.within});
}

/// A Python process that measures itself may have had its workers for long.
std::vector<markers::MarkerMessage> MarkCollector::with_earlier_segments(
    std::vector<markers::MarkerMessage> sent) const {
  for (const auto& [key, execution] : executions_) {
    const std::optional<FollowedProcess>& process = execution.info.process;
    if (execution.is_new && process && !process->is_wrapper && !process->is_attached)
      std::ranges::move(earlier_segments(process->pid, key), std::back_inserter(sent));
  }
  return sent;
}

void MarkCollector::admit(const markers::MarkerMessage& message, recording::Marks& marks) try {
  using enum markers::MessageKind;
  ExecutionState* execution = execution_of(message);
  if (execution == nullptr) return;
  const markers::MessageKind kind = message.head.kind;
  if (kind == no_segment) {
    throw Error(fmt::format(R"(it cannot reserve {} MiB of shared memory: {}; see "ulimit -f -v")",
                            sizeof(markers::Segment) >> 20, errno_text(message.head.detail)));
  }
  recording::MarkedProcess process{message.head.detail, execution->info.key};
  if (kind == begin || kind == end) {
    if (!execution->shell)
      execution->shell = add_marking(*execution, process, {}, marks).shell.get();
    execution->shell->apply(message);
    return;
  }
  // A worker can learn of a round both from its environment and from its parent.
  struct stat file{};
  if (::fstat(message.memory.get(), &file) == 0 &&
      std::ranges::count(markings_, file.st_ino, &MarkedMemory::inode) > 0) {
    return;
  }
  if (kind != resumed_segment) process.pid = message.pid;
  const Environment variables = Environment::parse(message.text);
  if (find_rank_) process.rank = find_rank_(variables);
  if (execution->info.gpus_for) process.gpus = execution->info.gpus_for(variables);
  MarkedMemory& marking =
      add_marking(*execution, std::move(process),
                  markers::ReceivedMemory(message.memory, sizeof(markers::Segment), false), marks);
  marking.variables = message.text;
  marking.inode = file.st_ino;
  if (kind != segment) marking.reader.skip_the_past();
  if (kind == resumed_segment) {
    marks.note(
        {"markers-interrupted"_warning,
         "the regions' calls and the counters are incomplete: they lack what was marked in the "
         "last second of the sampler that died"});
  }
} catch (const Error& error) {
  marks.note(markers_lost(error.what()));
}

void MarkCollector::begin_execution_regions(recording::Marks& marks) try {
  for (auto& [key, execution] : executions_) {
    const ExecutionInfo& info = execution.info;
    if (!std::exchange(execution.is_new, false) || info.region.empty()) continue;
    MarkedMemory& marking =
        add_marking(execution, {info.process ? info.process->pid : 0, key}, {}, marks);
    marking.is_execution = true;
    marking.shell->apply(mark_now(markers::MessageKind::begin, info.region));
    execution.within = key;
    execution.regions.push_back(info.region);
  }
} catch (const Error& error) {
  marks.note(markers_lost(error.what()));
}

/// An execution's region is the innermost only while no region inside it is open. Energy goes by
/// thread time, so for that time it counts as many threads as were in those regions.
void MarkCollector::leave_out_inner_time(recording::MarkTick& tick) const {
  std::map<std::string_view, std::vector<const recording::ProcessMarks*>> inside;
  auto process_marks = tick.processes.begin();
  for (const MarkedMemory& marking : markings_) inside[marking.within].push_back(&*process_marks++);
  // An execution comes before those inside it, whose times are then still whole.
  process_marks = tick.processes.begin();
  for (const MarkedMemory& marking : markings_) {
    std::vector<recording::PathUse>& uses = process_marks++->uses;
    if (!marking.is_execution || uses.empty()) continue;
    Nanos covered{};
    Nanos thread_time{};
    std::uint64_t moments = 0;
    for (const recording::ProcessMarks* inner : inside[marking.process.execution]) {
      for (const recording::PathUse& use : inner->uses) thread_time += use.own;
      covered = std::max(covered, inner->busiest);
      moments |= ~inner->unmarked_moments;
    }
    covered = std::min(thread_time,
                       std::max(covered, (tick.end - tick.begin) * std::popcount(moments) / 64));
    if (covered <= 0s) continue;
    const Nanos outside = std::max<Nanos>(uses.front().own - covered, 0s);
    uses.front().own =
        from_seconds(to_seconds(outside) * to_seconds(thread_time) / to_seconds(covered));
  }
}

/// This runs before new processes are admitted, so that those which live for less than a tick
/// cost nothing.
void MarkCollector::send_segments_to_wrappers() {
  for (MarkedMemory& marking : markings_) {
    if (!keep_segment_ || !marking.variables) continue;
    const std::string variables = *std::exchange(marking.variables, std::nullopt);
    if (marking.memory->abandoned()) continue;
    keep_segment_(
        {{marking.process.execution, marking.process.pid, variables}, marking.memory->share()});
  }
}

recording::ProcessMarks MarkCollector::read_process(MarkedMemory& marking, Instant now,
                                                    recording::Marks& marks) {
  // The end is checked before reading, so that the last read comes after the last write.
  ExecutionState& execution = executions_.at(marking.process.execution);
  marking.ended = execution.ended || (marking.memory && marking.memory->abandoned());
  if (marking.is_execution && marking.ended) {
    marking.shell->apply(mark_now(markers::MessageKind::end, execution.info.region));
  }
  const markers::TickSpan span = clock_.span(marking.reader.clock());
  if (marking.shell && marking.ended) marking.shell->close_all(span.to);
  std::optional<markers::SegmentReading> reading = marking.reader.read(span);
  if (!reading) {
    marking.ended = true;
    if (marking.shell) execution.shell = nullptr;
    marks.note({"markers-damaged"_warning,
                fmt::format("a process, such as {}, overwrote the memory that holds its markers; "
                            "from then on they are left out",
                            marking.process.pid),
                1});
    reading.emplace();
  }
  recording::ProcessMarks process_marks =
      marking.translator.translate(*reading, now, names_, marks);
  process_marks.process = marking.number;
  process_marks.ended = marking.ended;
  return process_marks;
}

/// The quietest threads are served first, and from a part of the allowance that the others cannot
/// touch, so that a flood of tasks does not hide the phases of a program.
void MarkCollector::thin_timelines(recording::MarkTick& tick) {
  constexpr std::size_t quiet_edges = 16;
  constexpr double kept_for_quiet = edge_reserve / 10;
  edge_allowance_ = std::min(
      edge_reserve, edge_allowance_ + edges_per_second * to_seconds(tick.end - tick.begin));
  std::vector<std::pair<recording::RegionEvents*, ProcessTranslator*>> timelines;
  auto marking = markings_.begin();
  for (recording::ProcessMarks& process_marks : tick.processes) {
    for (recording::RegionEvents& timeline : process_marks.timelines)
      timelines.emplace_back(&timeline, &marking->translator);
    ++marking;
  }
  std::ranges::sort(timelines, {}, [](const auto& each) { return each.first->edges.size(); });
  for (const auto& [timeline, translator] : timelines) {
    const double left = edge_allowance_ - static_cast<double>(timeline->edges.size());
    if (left >= (timeline->edges.size() > quiet_edges ? kept_for_quiet : 0)) {
      edge_allowance_ = left;
    } else {
      translator->thin(*timeline);
    }
  }
  for (recording::ProcessMarks& process_marks : tick.processes) {
    std::erase_if(process_marks.timelines,
                  [](const recording::RegionEvents& each) { return each.edges.empty(); });
  }
}

void MarkCollector::release_counters(recording::MarkTick& tick) {
  double held = 0;
  for (const MarkedMemory& each : markings_)
    held += static_cast<double>(each.translator.held_counters());
  const bool due = tick.end - counters_released_ >=
                   std::min(longest_counter_period, from_seconds(held / counter_values_per_second));
  if (due) counters_released_ = tick.end;
  auto marking = markings_.begin();
  for (recording::ProcessMarks& process_marks : tick.processes) {
    if (due || process_marks.ended) process_marks.counters = marking->translator.release_counters();
    ++marking;
  }
}

void MarkCollector::describe(const MarkedMemory& marking,
                             const recording::ProcessMarks& process_marks,
                             recording::Marks& marks) const {
  marks.processes.emplace(marking.number, marking.process);
  for (const recording::PathUse& use : process_marks.uses) names_.describe_path(use.path, marks);
  for (const recording::CounterValue& value : process_marks.counters)
    names_.describe_counter(value.counter, marks);
  for (const recording::RegionEvents& timeline : process_marks.timelines) {
    for (const recording::RegionEdge& edge : timeline.edges) names_.describe_path(edge.path, marks);
  }
}

void MarkCollector::look_for_unreachable(Instant now, recording::Marks& marks) {
  if (const std::optional<std::string> why = search_.take_finding()) marks.note(markers_lost(*why));
  if (next_number_ > 0 || !search_.is_due(now)) return;
  std::set<pid_t> wrappers;
  for (const auto& [key, execution] : executions_) {
    if (execution.info.process) wrappers.insert(execution.info.process->pid);
  }
  search_.start(now, std::move(wrappers), address_, listener_failure_);
}

bool MarkCollector::is_idle() const {
  return markings_.empty() && (!listener_ || listener_->is_quiet()) &&
         search_.is_past_first_searches(last_tick_);
}

void MarkCollector::read(Sample& sample) {
  recording::Marks marks = collect(BootClock::now());
  if (!marks.empty()) sample.set_marks(std::move(marks));
}

recording::Marks MarkCollector::collect(Instant now) {
  recording::Marks marks;
  markers::Received received = listener_ ? listener_->take() : markers::Received();
  received.messages = with_earlier_segments(std::move(received.messages));
  const bool was_marking = !markings_.empty();
  begin_execution_regions(marks);
  clock_.advance();
  if (!was_marking && !markings_.empty() && received.messages.empty()) last_tick_ = now;
  if (!was_marking && !received.messages.empty()) {
    // The last tick may be long past, and the first process began to mark only as it connected.
    const Nanos waited(markers::monotonic_ns() - received.messages.front().received_ns);
    last_tick_ = std::max(last_tick_, now - waited - longest_call);
  }
  send_segments_to_wrappers();
  for (const std::string& refusal : received.refusals) marks.note(markers_lost(refusal));
  for (const markers::MarkerMessage& message : received.messages) admit(message, marks);
  received = {};  // its descriptors would keep the processes' locks alive

  recording::MarkTick tick{std::exchange(last_tick_, now), now};
  for (MarkedMemory& marking : markings_)
    tick.processes.push_back(read_process(marking, now, marks));
  leave_out_inner_time(tick);
  thin_timelines(tick);
  release_counters(tick);
  auto process_marks = tick.processes.begin();
  for (const MarkedMemory& marking : markings_) {
    if (has_changes(*process_marks)) describe(marking, *process_marks, marks);
    ++process_marks;
  }
  std::erase_if(tick.processes, std::not_fn(has_changes));
  if (!tick.processes.empty()) marks.ticks.push_back(std::move(tick));

  markings_.remove_if([](const MarkedMemory& marking) { return marking.ended; });
  std::erase_if(executions_, [](const auto& execution) { return execution.second.ended; });
  if (executions_.empty()) listener_.reset();
  look_for_unreachable(now, marks);
  return marks;
}

}  // namespace jobwatt::measure
