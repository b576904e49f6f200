// What must hold for any recording. CTest fixes the seed, and "./dev stress" tries many more.

#include <bit>
#include <cmath>
#include <functional>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "analysis/load_runs.hpp"
#include "analysis/timeline.hpp"
#include "recording/json_payloads.hpp"
#include "recording/reader.hpp"
#include "simulated_node.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::analysis {
namespace {

// Every choice is one integer, since each further type of generator takes a second to compile.

/// Both ends included.
std::int64_t pick(std::int64_t least, std::int64_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}
bool maybe() { return pick(0, 1) == 1; }
double pick_real(double least, double most) {
  return least + (most - least) * static_cast<double>(pick(0, 1000)) / 1000;
}
std::int64_t any_word() { return pick(INT64_MIN / 2, INT64_MAX / 2 - 1) * 2 >> pick(0, 63); }
Instant any_instant() { return Instant(Nanos(pick(0, std::int64_t{1} << 61))); }

std::string any_name() {
  constexpr std::array pieces{"a", " ", "\"", "\\", "\n", "[{", "\u00e9", "\U0001F50B"};
  std::string name;
  for (auto left = pick(0, 5); left > 0; --left) name += pieces.at(pick(0, pieces.size() - 1));
  return name;
}

/// Columns that are constant, steady or wild, and may have holes: each has a coding of its own.
recording::Block any_block() {
  recording::Block block;
  const std::int64_t unit = maybe() ? 1000 : 1;
  Instant time(Nanos(pick(0, std::int64_t{1} << 50) * unit));
  for (auto left = pick(1, 40); left > 0; --left) {
    block.times.push_back(time += Nanos(pick(0, 1'000'000) * unit));
  }
  block.series.resize(pick(0, 6));
  block.values.resize(block.times.size() * block.series.size());
  for (std::size_t column = 0; column < block.series.size(); ++column) {
    block.series[column] = static_cast<recording::SeriesId>(pick(0, UINT32_MAX));
    const std::int64_t style = pick(0, 3);
    const std::uint64_t step = style == 0 ? 0 : any_word();
    const bool has_holes = maybe();
    std::uint64_t value = any_word();
    for (std::size_t tick = 0; tick < block.times.size(); ++tick) {
      value += style == 3 ? any_word() : step * (style == 2 ? pick(0, 9) : 1);
      block.values[tick * block.series.size() + column] =
          has_holes && maybe() ? recording::no_reading : static_cast<std::int64_t>(value);
    }
  }
  return block;
}

/// All that a reader hands on.
struct Contents : recording::RecordSink {
  void describe(const recording::Description& description) override {
    series.insert(description.series.begin(), description.series.end());
  }
  void note(const recording::Event& event) override {
    const auto& execution = std::get<recording::Execution>(event);
    executions.emplace_back(execution.key, execution.rank, execution.begin, execution.end->time,
                            execution.end->usage->cpu_s);
  }
  void take(std::span<const recording::Block> more) override {
    blocks.insert(blocks.end(), more.begin(), more.end());
  }
  void take_marks(const recording::Marks& marks) override {
    const recording::CounterValue& value = marks.ticks.at(0).processes.at(0).counters.at(0);
    counts.emplace_back(marks.counters.at(1).name, marks.ticks[0].end, value.whole, value.real);
  }

  std::map<recording::SeriesId, recording::Series> series;
  std::vector<std::tuple<std::string, std::optional<int>, Instant, Instant, double>> executions;
  std::vector<recording::Block> blocks;
  std::vector<std::tuple<std::string, Instant, std::int64_t, double>> counts;
};

void add_any_frame(std::string& bytes, Contents& written) {
  const auto any_real = [] { return static_cast<double>(any_word()) / 7; };
  const std::int64_t kind = pick(0, 3);
  if (kind == 0) {
    recording::Description description;
    description.series[static_cast<recording::SeriesId>(written.series.size())] = {
        any_name(),
        any_name(),
        any_name(),
        any_name(),
        pick_real(1e-9, 1e6),
        maybe(),
        pick(0, INT64_MAX - 1),
        pick_real(0, 1e9),
        Nanos(pick(0, 1 << 30)),
        Nanos(pick(0, 1 << 30))};
    written.describe(description);
    append_frame(bytes, recording::FrameKind::description, encode_description(description));
  } else if (kind == 1) {
    recording::Execution execution{
        .key = any_name(),
        .begin = any_instant(),
        .end = recording::ExecutionEnd{.time = any_instant(),
                                       .usage = recording::Usage{.cpu_s = pick_real(0, 1e9)}}};
    if (maybe()) execution.rank = static_cast<int>(pick(0, 100'000'000));
    written.note(execution);
    append_frame(bytes, recording::FrameKind::events,
                 encode_events(std::vector<recording::Event>{execution}));
  } else if (kind == 2) {
    const std::vector<recording::Block> blocks{any_block(), any_block()};
    written.take(blocks);
    append_frame(bytes, recording::FrameKind::readings, encode_readings(blocks));
  } else {
    const recording::ProcessMarks news{
        .counters = {{.counter = 1, .whole = any_word(), .real = any_real()}}};
    // A long run of one letter compresses better than a reader allows.
    const recording::Marks marks{
        .counters = {{1, {any_name() + std::string(1 << pick(0, 17), 'x')}}},
        .processes = {{0, {}}},
        .ticks = {{.end = any_instant(), .processes = {news}}}};
    written.take_marks(marks);
    append_frame(bytes, recording::FrameKind::marks, encode_marks(marks));
  }
}

RC_GTEST_PROP(Property, ARecordingComesBackExactlyInPiecesOfAnySize, ()) {
  std::string bytes;
  Contents written;
  for (auto left = pick(1, 12); left > 0; --left) add_any_frame(bytes, written);

  Contents read;
  recording::RecordingReader reader(read);
  const std::size_t piece = std::size_t{1} << pick(3, 16);
  for (std::size_t at = 0; at < bytes.size(); at += piece) reader.feed(bytes.substr(at, piece));
  const recording::Damage damage = reader.finish();
  RC_ASSERT(damage.lost_bytes + damage.trailing_bytes == 0U);
  if (read.series != written.series) RC_FAIL("the series differ");
  if (read.executions != written.executions) RC_FAIL("the stays differ");
  if (read.blocks != written.blocks) RC_FAIL("the readings differ");
  if (read.counts != written.counts) RC_FAIL("the marks differ");
}

/// The running total of a rate that changes once.
SimulatedNode::Curve any_total(double least, double most) {
  return [before = pick_real(least, most), later = pick_real(least, most),
          change = pick_real(10, 20)](double t) {
    return before * std::min(t, change) + later * std::max(t - change, 0.0);
  };
}

/// Any mix of meters, and the joules that they must come to between two times.
struct AnyHardware {
  AnyHardware() {
    const bool has_node_meter = maybe();
    const auto add = [&](const recording::Device& device, bool counts) {
      const SimulatedNode::Curve joules =
          device.within.empty() ? any_total(20, 300) : any_total(5, 20);
      // It may wrap every few seconds.
      const std::int64_t range = maybe() ? 1'000'000'000 : 0;
      node.raw_series(
          device,
          {.quantity = "energy", .scale = 1e-6, .is_counter = true, .range = range, .limit = 500},
          [=](double t) {
            return std::llround(joules(t) * 1e6) % (range > 0 ? range : INT64_MAX);
          });
      if (counts && !has_node_meter) counted.push_back(joules);
    };
    for (auto socket = pick(1, 2); socket > 0; --socket) {
      const std::string package = "package-" + std::to_string(socket);
      add({"powercap", package, recording::DeviceKind::cpu}, true);
      if (maybe())
        add({"powercap", "core of " + package, recording::DeviceKind::part, "", package}, false);
    }
    if (maybe()) add({"powercap", "dram-1", recording::DeviceKind::dram}, true);
    if (maybe()) add({"powercap", "psys", recording::DeviceKind::platform}, false);
    if (!has_node_meter) return;
    counted.push_back(any_total(1300, 2000));
    node.meter({"cray", "node", recording::DeviceKind::node}, counted.back());
  }

  /// From a reading to a later one, since a change of power between readings cannot be placed.
  double joules(double begin, double end) const {
    double sum = 0;
    for (const SimulatedNode::Curve& curve : counted) sum += curve(end) - curve(begin);
    return sum;
  }

  SimulatedNode node;
  std::vector<SimulatedNode::Curve> counted;
};

/// Up to three processes, each in any of three nested regions for any part of a tick.
recording::Marks any_marks(Span span) {
  recording::Marks marks{.paths = {{1, {0, "a"}}, {2, {1, "b"}}, {3, {0, "c"}}},
                         .ticks = {{span.begin, span.end}}};
  for (auto process = static_cast<std::uint32_t>(pick(0, 3)); process > 0; --process) {
    const std::uint64_t marked = ~std::uint64_t{0} >> pick(0, 63);
    const Nanos own = (span.end - span.begin) * std::popcount(marked) / 64;
    marks.processes[process] = {};
    marks.ticks[0].processes.push_back(
        {.process = process,
         .busiest = own,
         .unmarked_moments = ~marked,
         .uses = {{static_cast<std::uint32_t>(pick(1, 3)), 1, own}}});
  }
  return marks;
}

void require_same_joules(const char* what, double found, double expected) {
  if (std::abs(found - expected) <= 1e-4 + 1e-9 * expected) return;
  RC_FAIL(std::string(what) + ": " + std::to_string(found) + " J, not " + std::to_string(expected));
}

template <class Items>
double joules_of(const Items& items, const auto& joules) {
  double sum = 0;
  for (const auto& item : items) sum += joules(item);
  return sum;
}

void require_parts_add_up(const NodeSummary& node, const NodeTimeline& timeline) {
  const double total = node.energy.joules;
  const auto counted = [](const DeviceSummary& each) {
    return each.counted ? each.energy.joules : 0;
  };
  require_same_joules("devices", joules_of(node.devices, counted), total);
  const Split& split = node.split;
  require_same_joules(
      "kinds", split.cpu.joules + split.dram.joules + split.gpu.joules + split.other.joules, total);
  require_same_joules("timeline", joules_of(timeline.total, std::mem_fn(&Integral::value)), total);
}

RC_GTEST_PROP(Property, EveryViewOfARunAddsUpToWhatItsHardwareDrew, ()) {
  const ScratchFolder folder;
  const auto rounds = pick(1, 3);
  double drawn = 0;
  for (auto host = pick(1, 2); host > 0; --host) {
    AnyHardware hardware;
    SimulatedNode& node = hardware.node;
    node.header.node.host = "n" + std::to_string(host);
    if (maybe()) node.marks = any_marks;
    double now = 10;
    for (int round = maybe() ? -1 : 0; round < rounds; ++round) {
      const double begin = now + static_cast<double>(pick(0, 5)) / 10;
      now = begin + static_cast<double>(pick(1, 30)) / 10;
      // Ranks that overlap must not count twice.
      for (auto rank = pick(1, 2); rank > 0; --rank) {
        node.execution(begin, now, {.round = std::max(round, 0), .warmup = round < 0});
      }
      if (round >= 0) drawn += hardware.joules(begin, now);
    }
    node.save(folder.path(), 10, now + 0.5);
    // Nor must a second sampler, or a copy of the first one's file.
    if (maybe()) ++node.header.sampler.pid;
    if (maybe()) node.save(folder.path(), 10, now + 0.5);
  }

  const RunSummary run = load_runs({folder.path()});
  require_same_joules("the run", run.energy.joules, drawn);
  const auto joules = [](const auto& part) { return part.energy.joules; };
  require_same_joules("nodes", joules_of(run.nodes, joules), drawn);
  require_same_joules("rounds", joules_of(run.rounds, joules), drawn);
  const double marked = joules_of(run.marks.regions, [](const auto& entry) {
    const RegionSummary& region = entry.second;
    RC_ASSERT(region.own.energy.joules >= 0);
    RC_ASSERT(region.own.energy.joules <= region.inclusive.energy.joules + 1e-6);
    return region.own.energy.joules;
  });
  RC_ASSERT(marked <= drawn + 1e-6);
  const Timelines timelines(run, {.step = from_seconds(pick_real(0.03, 3))});
  for (std::size_t i = 0; i < run.nodes.size(); ++i) {
    require_parts_add_up(run.nodes[i], timelines.of(i));
  }
}

/// What one job leaves of a node's energy is the other's share.
RC_GTEST_PROP(Property, TheSharesOfTheJobsOnANodeAddUpToItsEnergy, ()) {
  const AnyHardware hardware;
  const std::array cpu_seconds{any_total(0.5, 4), any_total(0.5, 4)};
  const std::array gpu_watts{pick_real(50, 200), pick_real(50, 200)};
  const bool has_gpus = maybe();
  const double end = 10 + static_cast<double>(pick(10, 100)) / 10;
  double shares = 0;
  bool encloses_gpus = false;
  for (const std::size_t job : {0, 1}) {
    SimulatedNode node = hardware.node;
    node.cpu_time([&](double t) { return cpu_seconds[0](t) + cpu_seconds[1](t); },
                  cpu_seconds.at(job));
    for (std::size_t gpu = 0; has_gpus && gpu < 2; ++gpu) {
      node.gpu("nvidia" + std::to_string(gpu), gpu_watts.at(gpu), gpu == job);
    }
    node.execution(10, end);
    const NodeSummary summary = node.analyse(10, end);
    RC_ASSERT(summary.share.joules <= summary.energy.joules);
    shares += summary.share.joules;
    encloses_gpus = summary.energy.covers == covers_node;
  }
  const double gpus = has_gpus && !encloses_gpus ? (gpu_watts[0] + gpu_watts[1]) * (end - 10) : 0;
  // CPU time is read in whole microseconds.
  RC_ASSERT(std::abs(shares / (hardware.joules(10, end) + gpus) - 1) < 1e-5);
}

}  // namespace
}  // namespace jobwatt::analysis
