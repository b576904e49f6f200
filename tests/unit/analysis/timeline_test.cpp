#include "analysis/timeline.hpp"

#include <gtest/gtest.h>

#include "analysis/load_runs.hpp"
#include "simulated_node.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt {
namespace {

double sum_of_curve(const Curve& curve) {
  double sum = 0;
  for (const Amount& amount : curve) sum += amount.value;
  return sum;
}

TEST(Timeline, FollowsThePowerAndAddsUpToTheSummary) {
  const ScratchFolder run;
  SimulatedNode node;
  node.package([](double t) { return t < 110 ? 50 * t : 5500 + 150 * (t - 110); });
  node.gpu("nvidia0", 200, true);
  node.gpu("nvidia1", 300, false);
  node.cpu_time(SimulatedNode::steady(2), SimulatedNode::steady(2));
  node.stay(100.25, 300);
  node.save(run.path(), 100, 301);

  const RunSummary summary = load_runs({run.path()});
  const Timelines timelines(summary, {.step = 1s});
  const NodeTimeline timeline = timelines.of(0);
  ASSERT_EQ(timeline.intervals.size(), 200);
  EXPECT_EQ(timelines.length(), 199'750ms);
  EXPECT_NEAR(*known_rate(timeline.total[0], timeline.intervals[0]), 250, 1e-3);
  EXPECT_NEAR(*known_rate(timeline.total[199], timeline.intervals[199]), 350, 1e-3);
  EXPECT_NEAR(sum_of_curve(timeline.total), summary.energy.joules, 1e-6);
  EXPECT_NEAR(sum_of_curve(timeline.gpu), 200 * 199.75, 1e-3);
  EXPECT_NEAR(sum_of_curve(timeline.devices[2]), 300 * 199.75, 1e-3);
  EXPECT_TRUE(timeline.dram.empty());
  EXPECT_NEAR(timeline.find_series("cpu/host/cpu-time")->amounts[7].value, 2, 1e-5);
}

TEST(Timeline, LeavesOutWarmUpsAndShowsAnEstimate) {
  const ScratchFolder run;
  SimulatedNode node;
  node.cpu_time(SimulatedNode::steady(4), SimulatedNode::steady(4));
  node.stay(10, 12, {.warmup = true});
  node.stay(13, 15);
  node.stay(17, 19, {.round = 1});
  node.save(run.path(), 9, 20);

  const RunSummary summary = load_runs({run.path()});
  const NodeTimeline timeline = Timelines(summary, {.step = 1s, .series = false}).of(0);
  ASSERT_EQ(timeline.intervals.size(), 4);
  EXPECT_EQ(timeline.intervals[2].begin, 4s);
  EXPECT_NEAR(timeline.total[2].value, 8 * 0.74 + 4 * (3.5 - 0.74), 1e-4);
  EXPECT_NEAR(sum_of_curve(timeline.devices.at(0)), summary.energy.joules, 1e-6);
}

TEST(Timeline, CountsOverlappingRecordingsOnce) {
  const ScratchFolder run;
  for (const int begin : {10, 15}) {
    SimulatedNode node;
    node.package(SimulatedNode::steady(100));
    node.gpu(begin == 10 ? "nvidia0" : "nvidia1", 10, true);
    node.stay(begin, begin + 10);
    node.save(run.path(), begin, begin + 10);
  }
  const RunSummary summary = load_runs({run.path()});
  const NodeTimeline timeline = Timelines(summary, {.step = 5s}).of(0);
  ASSERT_EQ(timeline.total.size(), 3);
  EXPECT_NEAR(timeline.total[0].value, 550, 1e-3);
  EXPECT_NEAR(timeline.total[1].value, 600, 1e-3);
  EXPECT_NEAR(timeline.total[2].value, 550, 1e-3);
  EXPECT_NEAR(timeline.total[1].missing_s, 0, 1e-9);
  EXPECT_NEAR(summary.energy.joules, 1700, 1e-3);
}

TEST(Timeline, AGapIsMissingAndALongRunGetsALongerStep) {
  const ScratchFolder run;
  SimulatedNode node;
  node.raw_series({"meter", "wall", DeviceKind::node}, {.quantity = "power", .unit = "W"},
                  [](double t) { return t > 19.95 && t < 30.05 ? no_reading : 400; });
  node.stay(10, 40);
  node.save(run.path(), 10, 40);

  const RunSummary summary = load_runs({run.path()});
  const Timelines timelines(summary, {.step = 1s, .max_intervals = 15});
  EXPECT_EQ(timelines.step(), 2s);
  const NodeTimeline timeline = timelines.of(0);
  EXPECT_FALSE(known_rate(timeline.total[7], timeline.intervals[7]));
  EXPECT_NEAR(*known_rate(timeline.total[4], timeline.intervals[4]), 400, 1e-6);
}

}  // namespace
}  // namespace jobwatt
