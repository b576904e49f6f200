#include <cmath>

#include <gmock/gmock.h>

#include "analysis/load_runs.hpp"
#include "simulated_node.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::analysis {
namespace {

using testing::Contains;
using testing::Field;
using testing::IsEmpty;

SimulatedNode::Curve rate(double amount) { return SimulatedNode::steady(amount); }

/// One thread, which is in the region that `region_at` names for the middle of each tick.
std::function<recording::Marks(Span)> one_thread(
    const std::function<std::string(double)>& region_at) {
  return [=](Span span) {
    const std::string name = region_at(to_seconds(span.begin.time_since_epoch()) + 0.05);
    recording::Marks marks{
        .paths = {{1, {0, name}}}, .processes = {{0, {}}}, .ticks = {{span.begin, span.end}}};
    const Nanos length = span.end - span.begin;
    if (!name.empty()) marks.ticks[0].processes = {{.busiest = length, .uses = {{1, 1, length}}}};
    return marks;
  };
}

/// A job that computes on one CPU for the first `work_s` of every `cycle_s`, and sleeps for the
/// rest.
SimulatedNode working_and_sleeping(double work_s, double cycle_s, double other_cpus) {
  const auto job = [=](double t) {
    const double cycles = std::floor(t / cycle_s);
    return work_s * cycles + std::min(t - cycles * cycle_s, work_s);
  };
  SimulatedNode node;
  node.package([=](double t) { return 100 * t + 10 * job(t); });
  node.cpu_time([=](double t) { return other_cpus * t + job(t); }, job);
  node.marks =
      one_thread([=](double t) { return std::fmod(t, cycle_s) < work_s ? "work" : "sleep"; });
  return node;
}

TEST(ShareOfRegions, GoesToTheWorkAndNotToTheSleepOnABusyNode) {
  for (const auto& [work_s, cycle_s] : {std::pair(1.5, 6.0), std::pair(0.3, 0.6)}) {
    SimulatedNode node = working_and_sleeping(work_s, cycle_s, 6);
    node.execution(120, 270);
    const NodeSummary summary = node.analyse(120, 270);
    const auto& regions = summary.marks.regions;
    EXPECT_NEAR(regions.at("work").own.share.joules / summary.share.joules, 1, 1e-4);
    EXPECT_LT(regions.at("sleep").own.share.joules, 1e-4 * summary.share.joules);
    EXPECT_NEAR(regions.at("sleep").own.energy.joules, 100 * 150 * (1 - work_s / cycle_s), 1e-3);
  }
}

TEST(ShareOfRegions, AddsUpAndNeverExceedsWhatTheHardwareDrewInThem) {
  for (const double other_cpus : {0.0, 0.1, 1.0}) {
    SimulatedNode node = working_and_sleeping(0.3, 0.6, other_cpus);
    node.execution(120, 150);
    const NodeSummary summary = node.analyse(120, 150);
    double sum = 0;
    for (const auto& [name, region] : summary.marks.regions) {
      sum += region.own.share.joules;
      EXPECT_LE(region.own.share.joules, region.own.energy.joules + 1e-6);
      if (other_cpus == 0) {
        EXPECT_EQ(region.own.share.joules, region.own.energy.joules);
      }
    }
    EXPECT_NEAR(sum, summary.share.joules, 1e-3) << other_cpus;
  }
}

TEST(ShareOfRegions, HasTheJobsGpuInFullAndNoneOfAnothers) {
  SimulatedNode node;
  node.meter({"ipmi", "node", recording::DeviceKind::node}, rate(1000));
  node.gpu("nvidia0", 100, true);
  node.gpu("nvidia1", 500, false);
  node.cpu_time(rate(4), rate(1));
  node.marks = one_thread([](double t) { return t < 104 ? "solve" : ""; });
  node.execution(100, 110);
  const NodeSummary summary = node.analyse(100, 110);
  const double watts = 100 + (1000 - 100 - 500) / 4.0;
  EXPECT_NEAR(summary.marks.regions.at("solve").inclusive.share.joules, 4 * watts, 1e-3);
  EXPECT_NEAR(summary.marks.unmarked_share(summary.share).joules, 6 * watts, 1e-3);
}

TEST(ShareOfRounds, FollowsEachRoundsOwnWork) {
  SimulatedNode node;
  node.package(rate(100));
  node.cpu_time(rate(8), [](double t) { return t + 2 * std::max(t - 110, 0.0); });
  node.execution(100, 110, {.round = 0});
  node.execution(110, 120, {.round = 1});
  const NodeSummary summary = node.analyse(100, 120);
  EXPECT_NEAR(summary.rounds[0].share.joules, 125, 1e-3);
  EXPECT_NEAR(summary.rounds[1].share.joules, 375, 1e-3);
  EXPECT_NEAR(summary.rounds[1].energy.joules, 1000, 1e-3);
}

TEST(ShareOfAnApu, GoesByCpuTimeUnlessTheJobHasOnlySomeOfThem) {
  for (const int apus : {1, 4}) {
    SimulatedNode node;
    for (int i = 0; i < apus; ++i) {
      node.meter({"amdgpu", "card" + std::to_string(i), recording::DeviceKind::module}, rate(30));
    }
    node.claim("card0");
    node.cpu_time(rate(4), rate(0.4));
    node.execution(100, 110);
    EXPECT_NEAR(node.analyse(100, 110).share.joules, apus == 1 ? 30 : 300, 1e-3);
  }
}

TEST(ShareOfASleeper, KeepsItsUpperBoundInARegionDespiteRounding) {
  MarkSummary marks;
  marks.regions["wait"].own.share = {
      .joules = 1e-15, .below_joules = 1e-15, .above_joules = 0.1, .measured = true};
  marks.keep_within({.joules = 100}, {});
  EXPECT_TRUE(marks.regions["wait"].own.share.is_unresolved());
}

TEST(ShareOfASleeper, IsTooSmallToResolveRatherThanZero) {
  SimulatedNode node;
  node.package(rate(100));
  const recording::Series ticks{.quantity = "cpu-time", .scale = 0.01, .is_counter = true};
  node.raw_series({"cpu", "host"}, ticks, [](double t) { return std::llround(400 * t); });
  node.raw_series({"process", "job"}, ticks, [](double) { return 0; });
  node.execution(100, 110.005);  // its last interval is too short to show the other work
  const NodeSummary summary = node.analyse(100, 111);
  EXPECT_TRUE(summary.share.is_unresolved());
  EXPECT_NEAR(summary.share.high_joules(), 0.02 * 100 / 4, 1e-6);
  EXPECT_TRUE(summary.rounds[0].share.is_unresolved());
  EXPECT_FALSE(summary.energy.is_unresolved());
}

class SeveralRuns : public testing::Test {
 protected:
  /// On an idle node of 100 W.
  static SimulatedNode run(const std::string& id, const std::string& host = "n1") {
    SimulatedNode node;
    node.header.run.id = id;
    node.header.node.host = host;
    node.package(rate(100));
    node.cpu_time(rate(0.01), rate(0));
    return node;
  }

  fs::path save(SimulatedNode node, double begin, double end, int rounds = 1,
                recording::Execution execution = {}) {
    const double length = (end - begin) / rounds;
    for (int i = 0; i < rounds; ++i, ++execution.round) {
      node.execution(begin + i * length, begin + (i + 1) * length, execution);
    }
    const fs::path folder = scratch_.path() / node.header.run.id;
    node.save(folder, begin, end);
    return folder;
  }

  static auto has_warning(const char* code) { return Contains(Field(&Warning::code, code)); }

  ScratchFolder scratch_;
};

TEST_F(SeveralRuns, ThatWaitSideBySideDivideTheNodeAndSoDoTheirRegions) {
  std::vector<fs::path> folders;
  for (const auto& [id, begin, end] :
       {std::tuple{"a", 100, 110}, {"b", 104, 114}, {"c", 106, 108}}) {
    SimulatedNode node = run(id);
    node.marks = one_thread([name = id](double) { return name; });
    folders.push_back(save(node, begin, end));
  }
  const RunSummary sum = load_runs(folders);
  EXPECT_NEAR(sum.share.joules, 1400, 1e-3);
  EXPECT_THAT(sum.warnings, IsEmpty());
  const double inner = 200.0 / 3;
  for (const auto& [name, joules] :
       {std::pair{"a", 600 + inner}, {"b", 600 + inner}, {"c", inner}}) {
    const RegionFigures& own = sum.marks.regions.at(name).own;
    EXPECT_NEAR(own.energy.joules, joules, 1e-3) << name;
    EXPECT_NEAR(own.share.joules, joules, 1e-3) << name;
    EXPECT_NEAR(own.energy.missing_s, 0, 1e-6) << name;
  }
}

TEST_F(SeveralRuns, AreNotBilledForOthersWorkBecauseTheyOnceHadAnIdleNode) {
  std::vector<fs::path> folders;
  for (const char* id : {"a", "b", "c"}) {
    SimulatedNode node;
    node.header.run.id = id;
    node.package(rate(100));
    node.cpu_time([](double t) { return 4 * std::max(t - 104, 0.0); }, rate(0));
    folders.push_back(save(node, 100, 120));
  }
  EXPECT_NEAR(load_runs(folders).share.joules, 400, 1e-3);
}

TEST_F(SeveralRuns, CountOnceWithTheirCopiesOfWhichTheLongestIsUsed) {
  SimulatedNode node = run("a");
  node.marks = one_thread([](double) { return "solve"; });
  node.execution(100, 110);
  node.save(scratch_.path() / "early", 100, 104);
  node.save(scratch_.path() / "a", 100, 110);
  fs::copy(scratch_.path() / "a", scratch_.path() / "backup");
  const RunSummary sum =
      load_runs({scratch_.path() / "early", scratch_.path() / "a", scratch_.path() / "backup"});
  EXPECT_EQ(sum.id(), "a");
  EXPECT_NEAR(sum.energy.joules, 1000, 1e-3);
  EXPECT_EQ(sum.marks.regions.at("solve").calls, 100);
  EXPECT_THAT(sum.warnings, has_warning("run-copied"));
}

TEST_F(SeveralRuns, OfOneJobSayHowMuchTimeLiesBetweenThem) {
  std::vector<fs::path> folders;
  for (const auto& [job, begin] : {std::pair{"7", 100}, {"7", 113}, {"8", 200}}) {
    SimulatedNode node = run("step" + std::to_string(begin));
    node.header.run.job_id = job;
    folders.push_back(save(node, begin, begin + 10));
  }
  const RunSummary sum = load_runs(folders);
  EXPECT_NEAR(sum.between_runs_s, 3, 1e-3);
  EXPECT_THAT(sum.warnings, has_warning("time-between-steps"));
}

using Launches = SeveralRuns;

TEST_F(Launches, ThatComeLaterAddRoundsOfTheirOwnOnEveryNode) {
  fs::path folder;
  for (const char* host : {"n1", "n2"}) {
    const recording::Execution execution{.role = host[1] == '1' ? recording::Role::command
                                                                : recording::Role::node_only};
    save(run("a", host), 100, 103, 3, execution);
    folder = save(run("a", host), 110, 114, 2, execution);
  }
  const RunSummary all = load_runs({folder});
  EXPECT_EQ(all.launches, 2);
  EXPECT_THAT(all.warnings, has_warning("run-reused"));
  ASSERT_EQ(all.rounds.size(), 5);
  EXPECT_NEAR(all.rounds[2].energy.joules, 200, 1e-3);
  EXPECT_NEAR(all.rounds[3].share.joules, 400, 1e-3);
  EXPECT_NEAR(all.duration_s, 7, 1e-6);

  const RunSummary latest = load_runs({folder}, {.only_latest_launch = true});
  EXPECT_EQ(latest.rounds.size(), 2);
  EXPECT_NEAR(latest.energy.joules, 800, 1e-3);
}

TEST_F(Launches, OnOtherNodesAreToldApartByTheLaunchersId) {
  save(run("a", "n1"), 100, 103, 1, {.launch = "step-0", .rank = 0});
  const RunSummary all =
      load_runs({save(run("a", "n2"), 110, 114, 1, {.launch = "step-1", .rank = 0})});
  EXPECT_EQ(all.rounds.size(), 2);
  EXPECT_NEAR(all.duration_s, 7, 1e-6);
}

TEST_F(Launches, AreOneIfTheyRanAtOnceOrOnlyTheirSamplerChanged) {
  save(run("at-once"), 100, 103);
  save(run("ranks"), 100, 101, 1, {.rank = 0});
  save(run("resumed"), 100, 101);
  for (const fs::path& folder :
       {save(run("at-once"), 102, 104), save(run("ranks"), 102, 103, 1, {.rank = 1}),
        save(run("resumed"), 102, 103, 1, {.round = 1})}) {
    const RunSummary all = load_runs({folder});
    EXPECT_EQ(all.launches, 1) << folder;
    EXPECT_EQ(all.warnings.size(), folder.filename() == "at-once" ? 1 : 0) << folder;
  }
}

}  // namespace
}  // namespace jobwatt::analysis
