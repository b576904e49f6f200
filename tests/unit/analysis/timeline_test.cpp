#include "analysis/timeline.hpp"

#include <gtest/gtest.h>

#include "analysis/load_runs.hpp"
#include "simulated_node.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::analysis {
namespace {

double sum_of_curve(const Curve& curve) {
  double sum = 0;
  for (const Integral& amount : curve) sum += amount.value;
  return sum;
}

TEST(Timeline, FollowsThePowerAndAddsUpToTheSummary) {
  const ScratchFolder run;
  SimulatedNode node;
  node.package([](double t) { return t < 110 ? 50 * t : 5500 + 150 * (t - 110); });
  node.gpu("nvidia0", 200, true);
  node.gpu("nvidia1", 300, false);
  node.cpu_time(SimulatedNode::steady(2), SimulatedNode::steady(2));
  node.execution(100.25, 300);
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
  EXPECT_NEAR(timeline.find_curve("host", "cpu-time")->at(7).value, 2, 1e-5);
}

TEST(Timeline, LeavesOutWarmUpsAndShowsAnEstimate) {
  const ScratchFolder run;
  SimulatedNode node;
  node.cpu_time(SimulatedNode::steady(4), SimulatedNode::steady(4));
  node.execution(10, 12, {.warmup = true});
  node.execution(13, 15);
  node.execution(17, 19, {.round = 1});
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
    node.execution(begin, begin + 10);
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

std::vector<Interval> whole_seconds(int count) {
  std::vector<Interval> intervals;
  intervals.reserve(count);
  for (int second = 0; second < count; ++second)
    intervals.push_back({1s * second, 1s * (second + 1)});
  return intervals;
}

TEST(IntervalSums, KeepsOnlyTheIntervalsThatHaveAmounts) {
  IntervalSums sums;
  StepCurve& curve = sums.curve("solve");
  for (const int interval : {700, 3, 700}) sums.add(curve, interval, 0.25);
  const StepCurve rates = std::move(sums).rates(whole_seconds(1000)).at("solve");
  EXPECT_EQ(rates.steps.size(), 2);
  EXPECT_EQ(rates.at(3), 0.25);
  EXPECT_EQ(rates.at(4), std::nullopt);
  EXPECT_EQ(rates.at(700), 0.5);
  EXPECT_EQ(rates.next_change(3), 4);
  EXPECT_EQ(rates.next_change(4), 700);
  EXPECT_EQ(rates.next_change(701), SIZE_MAX);
}

TEST(IntervalSums, PastItsLimitLosesDetailButNoAmount) {
  IntervalSums sums(100);
  for (int interval = 0; interval < 999; ++interval) {
    for (const char* name : {"a", "b", "c"}) sums.add(sums.curve(name), interval, interval);
  }
  const IntervalSums::Curves curves = std::move(sums).rates(whole_seconds(999));
  ASSERT_EQ(curves.size(), 3);
  for (const auto& [name, rates] : curves) {
    EXPECT_LE(rates.steps.size(), 100 / 3);
    double total = 0;
    for (int interval = 0; interval < 999; ++interval) total += rates.at(interval).value_or(0);
    EXPECT_NEAR(total, 999.0 * 998 / 2, 1e-6);
    EXPECT_NEAR(rates.at(500).value_or(0), 500, 32);
  }
}

TEST(Timeline, HasTheJobsShareOfABusyNode) {
  const ScratchFolder run;
  SimulatedNode node;
  node.package(SimulatedNode::steady(100));
  node.gpu("nvidia0", 200, true);
  node.cpu_time(SimulatedNode::steady(4), [](double t) { return std::min(t, 20.0); });
  node.execution(10, 30);
  node.save(run.path(), 10, 30);

  const RunSummary summary = load_runs({run.path()});
  const NodeTimeline timeline = Timelines(summary, {.step = 500ms, .share = true}).of(0);
  EXPECT_NEAR(timeline.share.at(5).value, (200 + 100 / 4.0) / 2, 0.1);
  EXPECT_NEAR(timeline.share.at(35).value, 200 / 2.0, 0.1);
  EXPECT_NEAR(sum_of_curve(timeline.share), summary.share.joules, 1e-6);
}

TEST(Timeline, AGapIsMissingAndALongRunGetsALongerStep) {
  const ScratchFolder run;
  SimulatedNode node;
  node.raw_series({"meter", "wall", recording::DeviceKind::node},
                  {.quantity = "power", .unit = "W"},
                  [](double t) { return t > 19.95 && t < 30.05 ? recording::no_reading : 400; });
  node.execution(10, 40);
  node.save(run.path(), 10, 40);

  const RunSummary summary = load_runs({run.path()});
  const Timelines timelines(summary, {.step = 1s, .max_intervals = 15});
  EXPECT_EQ(timelines.step(), 2s);
  const NodeTimeline timeline = timelines.of(0);
  EXPECT_FALSE(known_rate(timeline.total[7], timeline.intervals[7]));
  EXPECT_NEAR(*known_rate(timeline.total[4], timeline.intervals[4]), 400, 1e-6);
}

}  // namespace
}  // namespace jobwatt::analysis
