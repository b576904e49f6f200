#include <bit>

#include <gmock/gmock.h>

#include "analysis/node_analysis.hpp"
#include "analysis/run_summary.hpp"

namespace jobwatt::analysis {
namespace {

using testing::DoubleNear;

/// A node whose meters have steady powers, and whose processes are in one region each for a tick.
class MarkedNode {
 public:
  struct Activity {
    std::uint32_t process;
    std::uint32_t path;
    std::uint64_t marked_moments = ~std::uint64_t{0};
  };
  static constexpr Nanos period = 100ms;

  explicit MarkedNode(
      const std::vector<std::tuple<std::string, recording::DeviceKind, int>>& meters) {
    recording::Description description{.header = recording::Header{.version = "test"}};
    for (const auto& [name, kind, watts] : meters) {
      description.devices.push_back({.source = name, .name = name, .kind = kind});
      ids_.push_back(static_cast<recording::SeriesId>(ids_.size()));
      description.series[ids_.back()] = {.source = name,
                                         .device = name,
                                         .quantity = "energy",
                                         .scale = 0.1,
                                         .is_counter = true,
                                         .period = period};
      watts_.push_back(watts);
    }
    analysis_.describe(description);
    read_meters();
  }

  /// The execution of process `number`, from now on.
  void begin(std::uint32_t number, const std::map<std::string, int>& gpus = {},
             bool warmup = false) {
    const recording::Execution& execution =
        executions_[number] = {.key = std::to_string(number), .warmup = warmup, .begin = now_};
    analysis_.note(execution);
    analysis_.note(recording::GpuUse{execution.key, gpus});
  }

  void end(std::uint32_t number) {
    executions_[number].end = {.time = now_};
    analysis_.note(executions_[number]);
  }

  /// With `also_as`, the same times are given to that dimension too.
  void run(int ticks, const std::vector<Activity>& activities,
           std::optional<Dimension> also_as = {}) {
    while (ticks-- > 0) {
      recording::Marks marks{.paths = {{1, {0, "a"}}, {2, {0, "b"}}},
                             .counters = {{1, {"x:y:ticks"}}}};
      recording::MarkTick& tick =
          marks.ticks.emplace_back(recording::MarkTick{now_, now_ + period});
      for (const auto& [process, path, moments] : activities) {
        const Nanos own = period * std::popcount(moments) / 64;
        marks.processes[process] = {.execution = std::to_string(process)};
        tick.processes.push_back({.process = process,
                                  .busiest = own,
                                  .unmarked_moments = ~moments,
                                  .uses = {{path, 1, own}},
                                  .counters = {{.counter = 1, .whole = ++counted_[process]}}});
      }
      analysis_.take_marks(*recording::decode_marks(encode_marks(marks)));
      if (also_as) analysis_.take_marks(*also_as, marks);
      now_ += period;
      read_meters();
    }
  }

  NodeSummary summary() const { return NodeAnalysis(analysis_).finish(); }

 private:
  void read_meters() {
    recording::Block block{.times = {now_}, .series = ids_};
    for (const int watts : watts_) block.values.push_back(watts * (now_ - Instant()) / period);
    analysis_.take({&block, 1});
  }

  NodeAnalysis analysis_;
  std::vector<recording::SeriesId> ids_;
  std::vector<int> watts_;
  std::map<std::uint32_t, recording::Execution> executions_;
  std::map<std::uint32_t, std::int64_t> counted_;
  Instant now_{1000s};
};

auto joules_near(double joules) {
  return testing::Field(&Energy::joules, DoubleNear(joules, 1e-6));
}

TEST(MarkedRun, AGpuGoesToItsUsersAndTheCpuToAll) {
  MarkedNode node({{"cpu", recording::DeviceKind::cpu, 100},
                   {"gpu0", recording::DeviceKind::gpu, 300},
                   {"gpu1", recording::DeviceKind::gpu, 50}});
  node.begin(0, {{"gpu0", 1}});
  node.begin(1, {{"gpu1", 1}});
  node.run(1000, {{0, 1}, {1, 2}});  // long enough to be settled in several goes
  node.run(100, {{1, 2}});
  node.run(10, {});
  const NodeSummary summary = node.summary();
  const auto& regions = summary.marks.regions;
  EXPECT_THAT(regions.at("a").own.split.cpu, joules_near(5000));
  EXPECT_THAT(regions.at("a").own.split.gpu, joules_near(30000));
  EXPECT_THAT(regions.at("b").own.energy, joules_near(5000 + 1000 + 5500));
  EXPECT_THAT(summary.marks.unmarked(summary.energy), joules_near(3000 + 450));
  EXPECT_EQ(regions.at("b").calls, 1100);
  EXPECT_EQ(summary.marks.counters.at("x:y:ticks").total(), 2100);
}

TEST(MarkedRun, AGpuInsideANodeMeterStillGoesToItsUsers) {
  MarkedNode node({{"node", recording::DeviceKind::node, 500},
                   {"cpu", recording::DeviceKind::cpu, 100},
                   {"gpu0", recording::DeviceKind::gpu, 300}});
  node.begin(0, {{"gpu0", 1}});
  node.begin(1);
  node.run(100, {{0, 1}, {1, 2}});
  const NodeSummary summary = node.summary();
  const RegionFigures& a = summary.marks.regions.at("a").own;
  EXPECT_THAT(a.energy, joules_near(4000));
  EXPECT_EQ(a.energy.covers, covers_node);
  EXPECT_THAT(a.split.other, joules_near(500));
  EXPECT_THAT(summary.marks.regions.at("b").own.energy, joules_near(1000));
}

TEST(MarkedRun, EnergyIsUnmarkedOnlyWhileNoProcessIsInARegion) {
  constexpr std::uint64_t first_half = 0xffff'ffff;
  for (const auto& [second, unmarked] : {std::pair(first_half, 50), std::pair(~first_half, 0)}) {
    MarkedNode node({{"cpu", recording::DeviceKind::cpu, 100}});
    node.begin(0);
    node.begin(1);
    node.run(10, {{0, 1, first_half}, {1, 2, second}});
    const NodeSummary summary = node.summary();
    EXPECT_THAT(summary.marks.unmarked(summary.energy), joules_near(unmarked));
  }
}

TEST(MarkedRun, EachDimensionDividesAllOfTheEnergy) {
  MarkedNode node({{"cpu", recording::DeviceKind::cpu, 100}});
  node.begin(0);
  node.run(1000, {{0, 1}}, Dimension::task);
  node.run(100, {{0, 2}});
  const NodeSummary summary = node.summary();
  const MarkSummary& tasks = summary.other_dimensions.at(Dimension::task);
  EXPECT_THAT(summary.marks.regions.at("a").own.energy, joules_near(10000));
  EXPECT_THAT(summary.marks.regions.at("b").own.energy, joules_near(1000));
  EXPECT_THAT(tasks.regions.at("a").own.energy, joules_near(10000));
  EXPECT_THAT(tasks.unmarked(summary.energy), joules_near(1000));
  EXPECT_THAT(summary.marks.problems, testing::IsEmpty());
}

TEST(MarkedRun, JoulesThatOneDimensionGivesOutTwiceGetAWarning) {
  MarkedNode node({{"cpu", recording::DeviceKind::cpu, 100}});
  node.begin(0);
  node.run(100, {{0, 1}}, Dimension::region);
  const MarkSummary marks = node.summary().marks;
  EXPECT_THAT(marks.regions.at("a").own.energy, joules_near(1000));
  EXPECT_THAT(marks.problems.at("regions-scaled").message, testing::HasSubstr("added up to 2"));
}

TEST(MarkedRun, WarmUpsAreLeftOutAndNodesAddUp) {
  MarkedNode node({{"cpu", recording::DeviceKind::cpu, 100}});
  node.begin(0, {}, true);
  node.run(10, {{0, 1}, {0, 2}});
  node.end(0);
  node.begin(1);
  node.run(20, {{1, 1}});
  RunSummary run{.nodes = {node.summary(), node.summary()}};
  add_up_nodes(run);
  ASSERT_EQ(run.marks.regions.size(), 1);
  const RegionSummary& region = run.marks.regions.at("a");
  EXPECT_EQ(region.calls, 40);
  EXPECT_NEAR(region.own.duration_s, 4, 1e-9);
  EXPECT_THAT(region.inclusive.energy, joules_near(400));
  EXPECT_EQ(region.attribution(), Attribution::interval);
  EXPECT_EQ(run.marks.counters.at("x:y:ticks").total(), 40);
}

}  // namespace
}  // namespace jobwatt::analysis
