#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "simulated_node.hpp"

namespace jobwatt::analysis {
namespace {

const auto steady = SimulatedNode::steady;

TEST(Node, ALongRunIsExactAlthoughItsReadingsAreForgotten) {
  const auto joules = [](double t) { return 200 * t + 900 * std::sin(t / 7); };
  SimulatedNode node;
  node.package(joules);
  node.execution(100, 150, {.warmup = true});
  node.execution(160.5, 400.2, {.round = 0});
  node.execution(450, 700, {.round = 1});
  const NodeSummary summary = node.analyse(100, 700);
  ASSERT_EQ(summary.rounds.size(), 2);
  EXPECT_NEAR(summary.rounds[0].energy.joules, joules(400.2) - joules(160.5), 1e-4);
  EXPECT_NEAR(summary.rounds[1].energy.joules, joules(700) - joules(450), 1e-4);
  EXPECT_NEAR(summary.duration_s, 489.7, 1e-9);
  EXPECT_NEAR(*summary.peak_watts, 200 + 900.0 / 7, 0.5);
}

TEST(Node, AShortJobsPeakIsNotBelowItsMean) {
  SimulatedNode node;
  node.raw_series({"memory", "host"}, {.quantity = "memory", .unit = "B"},
                  [](double t) { return t < 100.5 ? 9000 : 1000; });
  node.execution(100.1, 101.1);
  const NodeSummary summary = node.analyse(100, 102, 1);
  const SeriesSummary& memory = *summary.find_series("memory/host/memory");
  const double mean = memory.value / memory.known_s;
  EXPECT_GT(mean, 1000);
  EXPECT_EQ(memory.peak, mean);
}

TEST(Node, OneSourceIsCountedAndAHealthyOneBeforeAPreferredOne) {
  for (const bool preferred_sticks : {false, true}) {
    SimulatedNode node;
    node.meter({.source = "powercap",
                .name = "package-0",
                .kind = recording::DeviceKind::cpu,
                .preference = 50},
               [&](double t) { return 100 * (preferred_sticks ? std::min(t, 103.0) : t); });
    node.meter({.source = "hsmp",
                .name = "socket-0",
                .kind = recording::DeviceKind::cpu,
                .preference = 30},
               steady(90));
    node.execution(100, 110);
    EXPECT_NEAR(node.analyse(100, 110).energy.joules, preferred_sticks ? 900 : 1000, 1e-6);
  }
}

TEST(Node, ADeadNodeMeterGivesWayToTheParts) {
  SimulatedNode node;
  node.meter({"cray", "node", recording::DeviceKind::node}, steady(0));
  node.package(steady(100));
  node.gpu("nvidia0", 300, true);
  node.execution(100, 110);
  const NodeSummary summary = node.analyse(100, 110);
  EXPECT_NEAR(summary.energy.joules, 4000, 1e-6);
  EXPECT_EQ(summary.energy.covers, covers_cpu | covers_gpu);
}

TEST(Node, AnApuIsNeverAddedToItsOwnPackage) {
  for (const int preference : {20, 50}) {
    SimulatedNode node;
    node.meter({.source = "powercap",
                .name = "package-0",
                .kind = recording::DeviceKind::cpu,
                .preference = 50},
               steady(100));
    node.meter({.source = "amdgpu",
                .name = "card0",
                .kind = recording::DeviceKind::module,
                .preference = preference},
               steady(120));
    node.execution(100, 110);
    EXPECT_NEAR(node.analyse(100, 110).energy.joules, preference == 20 ? 1000 : 1200, 1e-6);
  }
}

TEST(Node, PartsThatExceedTheirMeterALittleAreReported) {
  SimulatedNode node;
  node.meter({"ipmi", "node", recording::DeviceKind::node}, steady(100));
  node.package(steady(104));
  node.execution(100, 110);
  const NodeSummary summary = node.analyse(100, 110);
  EXPECT_FALSE(summary.split.other.available());
  EXPECT_THAT(summary.warnings,
              testing::ElementsAre(testing::Field(&recording::Notice::code, "parts-exceed-whole")));
}

TEST(Share, IsAllOfItWhereOnlyHousekeepingRunsBesideTheJob) {
  SimulatedNode node;
  node.package(steady(100));
  node.cpu_time(steady(0.03), steady(0));
  node.execution(100, 110);
  EXPECT_NEAR(node.analyse(100, 110).share.joules, 1000, 1e-6);
}

TEST(Share, FollowsEachIntervalRatherThanTheWholeRun) {
  // The job works for 5 s at 300 W, and then another as hard at 100 W.
  SimulatedNode node;
  node.package([](double t) { return 100 * t + 200 * std::min(t, 105.0); });
  node.cpu_time(steady(4), [](double t) { return 4 * std::min(t, 105.0); });
  node.execution(100, 110);
  const NodeSummary summary = node.analyse(100, 110);
  EXPECT_NEAR(summary.share.joules, 1500, 1e-6);
  EXPECT_EQ(summary.share_rule, "cpu-time");
}

TEST(Share, OfJobsPackedOnANodeAddsUpToItInEveryInterval) {
  std::mt19937 random(4);
  for (int trial = 0; trial < 50; ++trial) {
    // Idle and nearly idle jobs too; the last entry is the machine's own work.
    std::array<double, 4> cpus{};
    for (double& each : cpus) each = std::array{0.0, 0.0, 0.02, 0.5, 2.0}.at(random() % 5);
    const double busy = cpus[0] + cpus[1] + cpus[2] + cpus[3];
    double shares = 0;
    for (std::size_t job = 0; job < 3; ++job) {
      SimulatedNode node;
      node.header.node.allocated_cpus = 2;
      node.package(steady(100));
      node.cpu_time(steady(busy), steady(cpus.at(job)));
      node.execution(100, 101);
      shares += node.analyse(100, 101).share.joules;
    }
    const double remainder = busy > 0 ? 100 * cpus[3] / busy : 100 * 2.0 / 8;
    ASSERT_NEAR(shares + remainder, 100, 1e-3) << trial;
  }
}

class ShareOfANodeMeter : public testing::Test {
 protected:
  ShareOfANodeMeter() {
    node_.meter({"ipmi", "node", recording::DeviceKind::node}, steady(1000));
    node_.package(steady(200));
    node_.gpu("nvidia0", 100, true);
    node_.cpu_time(steady(4), steady(1));
    node_.execution(100, 110);
  }
  SimulatedNode node_;
};

TEST_F(ShareOfANodeMeter, LeavesOutOtherJobsGpus) {
  node_.gpu("nvidia1", 500, false);
  const NodeSummary summary = node_.analyse(100, 110);
  EXPECT_NEAR(summary.energy.joules, 10000, 1e-6);
  EXPECT_NEAR(summary.share.joules, 10 * (100 + (1000 - 100 - 500) / 4.0), 1e-6);
}

TEST_F(ShareOfANodeMeter, FallsBackOnThePartsWhereThoseGpusCannotBeRead) {
  node_.header.node.gpus_installed = 2;
  const NodeSummary summary = node_.analyse(100, 110);
  EXPECT_NEAR(summary.share.joules, 10 * (100 + 200 / 4.0), 1e-6);
  EXPECT_EQ(summary.share.covers, covers_cpu | covers_gpu);
}

TEST(Share, OfAnAllocationWithoutACgroupGoesByItsCpus) {
  SimulatedNode node;
  node.header.run.scope = recording::scope::allocation;
  node.header.node.allocated_cpus = 2;
  node.package(steady(100));
  node.cpu_time(steady(4), steady(0));
  node.execution(100, 110);
  const NodeSummary summary = node.analyse(100, 110);
  EXPECT_NEAR(summary.share.joules, 250, 1e-6);
  EXPECT_EQ(summary.share_rule, "allocated-cpus");
}

}  // namespace
}  // namespace jobwatt::analysis
