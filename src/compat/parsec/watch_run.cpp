#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <string>

#include "analysis/completeness.hpp"
#include "base/counter_selection.hpp"
#include "base/text.hpp"
#include "compat/parsec/view.hpp"
#include "recording/reader.hpp"
#include "recording/run_folder.hpp"

namespace jobwatt::compat::peek {
namespace {

/// What one process has counted so far.
struct ProcessCounts {
  recording::MarkedProcess process;
  /// By thread and name.
  std::map<std::pair<std::uint32_t, std::string>, recording::CounterValue> counters;
  std::map<std::string, RegionUse> regions;
};

/// The latest that one recording says.
class LiveRecording : private recording::RecordSink {
 public:
  explicit LiveRecording(fs::path path) : tail_(std::move(path), *this) {}

  /// Reads on, and returns whether more may come. Throws Error.
  bool advance() {
    if (closed_) return false;
    tail_.advance();
    if (is_being_written()) return true;
    tail_.advance();  // what it wrote just before it ended
    return false;
  }

  recording::Header header;
  std::map<std::string, std::string> series;
  std::map<std::string, recording::CounterType> counter_types;
  std::map<std::string, recording::Execution> executions;
  std::map<std::pair<std::string, std::uint32_t>, ProcessCounts> processes;  ///< By source.

 private:
  void describe(const recording::Description& description) override {
    if (description.header) header = *description.header;
    for (const auto& [id, each] : description.series) series[each.name()] = each.unit;
  }

  void note(const recording::Event& event) override {
    if (const auto* execution = std::get_if<recording::Execution>(&event))
      executions[execution->key] = *execution;
    closed_ |= std::holds_alternative<recording::Closed>(event);
  }

  void take(std::span<const recording::Block> /*blocks*/) override {}

  void take_marks(const recording::Marks& marks) override {
    for (const recording::MarkTick& tick : marks.ticks) {
      for (const recording::ProcessMarks& process_marks : tick.processes) {
        ProcessCounts& counts = processes[{marks.source, process_marks.process}];
        counts.process = marks.processes.at(process_marks.process);
        for (const recording::CounterValue& value : process_marks.counters) {
          const recording::CounterName& counter = marks.counters.at(value.counter);
          counter_types.try_emplace(counter.name, counter.type);
          counts.counters[{value.thread, counter.name}] = value;
        }
        for (const recording::PathUse& use : process_marks.uses) {
          RegionUse& region = counts.regions[marks.paths.at(use.path).region];
          region.calls += use.calls;
          region.own += use.own;
        }
      }
    }
  }

  bool is_being_written() const {
    const analysis::RecordingFile file = analysis::RecordingFile::at(tail_.path());
    // A sampler makes its file before it has anything to write.
    if (header.version.empty()) return std::chrono::system_clock::now() - file.changed < 3s;
    return analysis::state_of({file, {.header = header, .closed = closed_}}) ==
           analysis::State::running;
  }

  recording::RecordingTail tail_;
  bool closed_ = false;
};

using Processes = std::vector<const ProcessCounts*>;
using RankKey = std::pair<int, std::string>;  ///< With its host.

/// A name of another form than namespace:function:property is all property.
measure::parsec::Property property_of(const std::string& name, recording::CounterType type) {
  using enum measure::parsec::Type;
  const measure::parsec::Type letter =
      std::array{int32, int64, float32, float64}.at(static_cast<int>(type));
  if (!is_counter_name(name)) return {"_", "_", name, letter};
  const std::vector<std::string_view> fields = split(name, ':');
  return {std::string(fields[0]), std::string(fields[1]), std::string(fields[2]), letter};
}

/// The last value that was set, or else the total.
measure::parsec::Value current_value(const recording::CounterValue& value,
                                     measure::parsec::Type type) {
  const double real = value.sets > 0 ? value.last : value.real;
  const std::int64_t whole = value.sets > 0 ? 0 : value.whole;
  const bool fits =
      !measure::parsec::is_real(type) && std::abs(real) < 0x1p63 && real == std::trunc(real);
  std::int64_t sum = 0;
  if (fits && !__builtin_add_overflow(whole, static_cast<std::int64_t>(real), &sum)) return sum;
  return static_cast<double>(whole) + real;
}

/// The threads of a rank's processes are numbered on from one process to the next.
RankSnapshot rank_snapshot(const RankKey& key, const Processes& processes,
                           const std::map<std::string, recording::CounterType>& types) {
  RankSnapshot snapshot{.host = key.second, .contents = {{.rank = key.first}}};
  std::map<std::string, std::size_t> places;
  for (const ProcessCounts* counts : processes) {
    for (const auto& [cell, value] : counts->counters) places.try_emplace(cell.second);
    for (const auto& [name, use] : counts->regions) {
      snapshot.regions[name].calls += use.calls;
      snapshot.regions[name].own += use.own;
    }
  }

  measure::parsec::Section& threads = snapshot.contents.schema.sections[measure::parsec::per_eu];
  std::vector<measure::parsec::Value> zeros;
  std::size_t bytes = 0;
  for (auto& [name, place] : places) {
    place = threads.properties.size();
    measure::parsec::Property& added =
        threads.properties.emplace_back(property_of(name, types.at(name)));
    added.offset = std::exchange(bytes, bytes + measure::parsec::size_of(added.type));
    zeros.push_back(current_value({}, added.type));
  }
  threads.pages_per_block =
      static_cast<int>((bytes + measure::parsec::page_bytes - 1) / measure::parsec::page_bytes);
  snapshot.contents.schema.sections[measure::parsec::per_vp].blocks = 1;

  std::vector<measure::parsec::Value>& values = snapshot.contents.values[measure::parsec::per_eu];
  for (const ProcessCounts* counts : processes) {
    const int first = threads.blocks;
    for (const auto& [cell, value] : counts->counters) {
      if (cell.first >= measure::parsec::max_blocks) break;  // no process has so many
      const int thread = first + static_cast<int>(cell.first);
      for (; threads.blocks <= thread; ++threads.blocks) {
        values.insert(values.end(), zeros.begin(), zeros.end());
      }
      const std::size_t place = places.at(cell.second);
      values[thread * zeros.size() + place] = current_value(value, threads.properties[place].type);
    }
  }
  return snapshot;
}

/// The ranks of a recording's latest round, even those that have counted nothing.
void gather_ranks(const LiveRecording& recording, std::map<RankKey, Processes>& ranks) {
  const recording::Execution* latest = nullptr;
  for (const auto& [key, execution] : recording.executions) {
    if (latest == nullptr || execution.begin > latest->begin) latest = &execution;
  }
  const auto is_current = [&](const recording::Execution& execution) {
    return execution.round == latest->round && execution.warmup == latest->warmup &&
           (!execution.warmup || !execution.end || execution.end->time > latest->begin);
  };
  const std::string& host = recording.header.node.host;
  for (const auto& [key, execution] : recording.executions) {
    if (execution.rank && is_current(execution)) ranks.try_emplace({*execution.rank, host});
  }
  for (const auto& [key, counts] : recording.processes) {
    const auto execution = recording.executions.find(counts.process.execution);
    if (execution == recording.executions.end() || !is_current(execution->second)) continue;
    ranks[{counts.process.rank.value_or(execution->second.rank.value_or(0)), host}].push_back(
        &counts);
  }
}

class RunSnapshots : public SnapshotSource {
 public:
  explicit RunSnapshots(fs::path folder) : folder_(std::move(folder)) {}

  JobSnapshot take_snapshot() override {
    const std::vector<fs::path> listed = recording::recordings_in(folder_);
    // The run may have been removed, and its id used again.
    if (!listed.empty()) {
      const std::set<fs::path> present(listed.begin(), listed.end());
      std::erase_if(recordings_, [&](const auto& each) { return !present.contains(each.first); });
    }
    for (const fs::path& path : listed) recordings_.try_emplace(path, path);
    JobSnapshot snapshot;
    std::map<RankKey, Processes> ranks;
    std::map<std::string, recording::CounterType> types;
    int size = 1;
    for (auto& [path, recording] : recordings_) {
      snapshot.running |= recording.advance();
      snapshot.series.insert(recording.series.begin(), recording.series.end());
      types.insert(recording.counter_types.begin(), recording.counter_types.end());
      gather_ranks(recording, ranks);
      size = std::max(size, recording.header.run.ranks.value_or(1));
    }
    // A node may have joined meanwhile, or a sampler have taken over from one that died.
    if (!snapshot.running)
      snapshot.running = recording::recordings_in(folder_).size() > recordings_.size();

    if (ranks.empty() && !recordings_.empty()) {
      ranks.try_emplace({0, recordings_.begin()->second.header.node.host});
    }
    for (const auto& [key, processes] : ranks) {
      snapshot.ranks.push_back(rank_snapshot(key, processes, types));
      snapshot.ranks.back().contents.schema.ranks = std::max(size, static_cast<int>(ranks.size()));
    }
    return snapshot;
  }

 private:
  fs::path folder_;
  std::map<fs::path, LiveRecording> recordings_;
};

}  // namespace

std::unique_ptr<SnapshotSource> watch_run(const fs::path& folder) {
  return std::make_unique<RunSnapshots>(folder);
}

}  // namespace jobwatt::compat::peek
