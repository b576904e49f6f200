#include <cmath>

#include <gmock/gmock.h>

#include "analysis/load_runs.hpp"
#include "analysis/profile/activity.hpp"
#include "analysis/profile/profile_rows.hpp"
#include "measure/sources/job/stack_numbers.hpp"
#include "simulated_node.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::analysis {
namespace {

using CallPath = std::vector<recording::Function>;

/// A node whose one busy thread is sampled every 10 ms, in the stack that `stack_at` gives.
/// It sleeps while that is empty.
SimulatedNode sampled_node(const std::function<CallPath(double)>& stack_at, int rank = 0,
                           const SimulatedNode::Curve& cpu_s = SimulatedNode::steady(1),
                           double other_cpus = 0) {
  SimulatedNode node;
  node.cpu_time([=](double t) { return cpu_s(t) + other_cpus * t; }, cpu_s);
  node.execution(100, 120);
  node.profile = [=, numbers = measure::StackNumbers(recording::max_functions)](Span span) mutable {
    recording::Profile profile{.kind = recording::ProfileKind::stacks, .unit = 10ms};
    recording::ProfileTick& tick =
        profile.ticks.emplace_back(recording::ProfileTick{span.begin, span.end});
    for (Instant time = span.begin + 5ms; time < span.end; time += 10ms) {
      const CallPath path = stack_at(to_seconds(time.time_since_epoch()));
      if (path.empty()) continue;
      std::uint32_t stack = numbers.program("app");
      for (const recording::Function& function : path)
        stack = numbers.stack(stack, numbers.function(function));
      tick.cpu.push_back({stack, 1});
    }
    profile.ranks.push_back({rank, tick.cpu});
    numbers.describe_new(profile);
    return profile;
  };
  return node;
}

RunSummary run_of(std::vector<SimulatedNode> nodes) {
  const ScratchFolder folder;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    nodes[i].header.node.host = "n" + std::to_string(i);
    nodes[i].header.node.boot_id = nodes[i].header.node.host;
    nodes[i].save(folder.path(), 100, 120);
  }
  return load_runs({folder.path()});
}

ProfileRow row_named(const std::vector<ProfileRow>& rows, const std::string& name) {
  const auto row = std::ranges::find(rows, name, &ProfileRow::name);
  return row == rows.end() ? ProfileRow() : *row;
}

TEST(EnergyByFunction, FollowsThePhasesAlsoWhenTheyChangeWithinATick) {
  for (const double shift : {0.0, 0.03, 0.05}) {
    const auto hot_s = [=](double t) {
      return 0.5 * std::floor(t + shift) + std::max(std::fmod(t + shift, 1) - 0.5, 0.0);
    };
    SimulatedNode node = sampled_node([=](double t) {
      return CallPath{{"main", "app"}, {std::fmod(t + shift, 1) < 0.5 ? "cool" : "hot", "app"}};
    });
    node.package([=](double t) { return 100 * t + 150 * hot_s(t); });
    const std::vector<ProfileRow> rows = function_rows(run_of({node}));
    EXPECT_NEAR(row_named(rows, "cool").own.share.joules, 1000, 15) << shift;
    EXPECT_NEAR(row_named(rows, "hot").own.share.joules, 2500, 15) << shift;
    EXPECT_NEAR(row_named(rows, "main").inclusive.share.joules, 3500, 1e-3);
  }
}

TEST(EnergyByFunction, LeavesASleepToNoFunctionWithOrWithoutOtherWork) {
  for (const double other_cpus : {0.0, 0.02, 0.2, 3.0}) {
    const auto stack_at = [](double t) {
      return t < 102.4 ? CallPath{{t < 101.8 ? "heavy" : "light", "app"}} : CallPath();
    };
    SimulatedNode node =
        sampled_node(stack_at, 0, [](double t) { return std::min(t, 102.4); }, other_cpus);
    node.package(SimulatedNode::steady(100));
    const std::vector<ProfileRow> rows = function_rows(run_of({node}));
    const double heavy = row_named(rows, "heavy").own.share.joules;
    EXPECT_NEAR(heavy / row_named(rows, "light").own.share.joules, 3, 0.6) << other_cpus;
    EXPECT_LE(heavy, 180.1) << other_cpus;
  }
}

TEST(EnergyByFunction, CountsRecursionOnceAndGivesFewSamplesAWideRange) {
  SimulatedNode node = sampled_node([](double t) {
    const recording::Function descend{"descend", "app"};
    return t > 110 && t < 110.04 ? CallPath{{"rare", "app"}} : CallPath{descend, descend, descend};
  });
  node.package(SimulatedNode::steady(100));
  const std::vector<ProfileRow> rows = function_rows(run_of({node}));
  EXPECT_NEAR(row_named(rows, "descend").inclusive.cpu_s, 19.96, 1e-6);
  // The exact 95% interval of a count of 4 is 1.09 to 10.24.
  const Energy rare = row_named(rows, "rare").own.share;
  EXPECT_NEAR(rare.joules, 4, 1e-3);
  EXPECT_NEAR(rare.joules - rare.below_joules, 1.09, 0.2);
  EXPECT_NEAR(rare.high_joules(), 10.24, 1.5);
}

TEST(EnergyByActivity, GivesPopsEfficienciesOfRanksOnSeveralNodes) {
  std::vector<SimulatedNode> nodes;
  for (const double useful : {0.5, 0.9, 0.4}) {
    const CallPath in_mpi{{"pmpi_allreduce_", "libmpi_mpifh.so.40"},
                          {"PMPI_Allreduce", "libmpi.so.40"},
                          {"poll", "libc.so.6"},
                          {recording::profile_name::kernel}};
    nodes.push_back(sampled_node(
        [=](double t) { return std::fmod(t, 1) < useful ? CallPath{{"solve", "app"}} : in_mpi; },
        static_cast<int>(nodes.size())));
    nodes.back().package(SimulatedNode::steady(100));
  }
  const RunSummary run = run_of(nodes);
  const Efficiency efficiency = efficiency_of(run).value_or(Efficiency());
  EXPECT_NEAR(efficiency.load_balance, 0.6 / 0.9, 1e-6);
  EXPECT_NEAR(efficiency.communication, 0.9, 1e-6);
  EXPECT_NEAR(efficiency.parallel, 0.6, 1e-6);
  EXPECT_THAT(efficiency.slowest_ranks, testing::ElementsAre(1));
  EXPECT_NEAR(row_named(activity_rows(run), "mpi").own.share.joules, 2400, 1e-3);
  EXPECT_NEAR(row_named(mpi_call_rows(run), "MPI_Allreduce").own.cpu_s, 24, 1e-6);
}

TEST(EnergyByFunction, OfANodeWithoutAProfileIsUnseen) {
  SimulatedNode with = sampled_node([](double) { return CallPath{{"solve", "app"}}; });
  with.package(SimulatedNode::steady(100));
  SimulatedNode without = with;
  without.profile = {};
  const std::vector<ProfileRow> rows = function_rows(run_of({with, without}));
  EXPECT_NEAR(row_named(rows, "solve").own.share.joules, 2000, 1e-3);
  EXPECT_NEAR(row_named(rows, "(unseen)").own.share.joules, 2000, 1e-3);
}

TEST(EnergyByFunction, OfAStackDeeperThanAProfilerWritesIsOther) {
  SimulatedNode node = sampled_node([](double) { return CallPath(259, {"descend", "app"}); });
  node.package(SimulatedNode::steady(100));
  EXPECT_NEAR(row_named(function_rows(run_of({node})), "(other)").own.share.joules, 2000, 1e-3);
}

TEST(StackNumbers, FoldWhatPassesALimitIntoOther) {
  measure::StackNumbers numbers(3);
  const std::uint32_t first = numbers.program("a");
  numbers.program("b");
  EXPECT_FALSE(numbers.is_past_limit());
  const std::uint32_t other = numbers.program("c");
  EXPECT_TRUE(numbers.is_past_limit());
  EXPECT_EQ(numbers.program("d"), other);
  EXPECT_EQ(numbers.program("a"), first);
  std::uint32_t deepest = first;
  for (std::size_t i = 0; i < recording::max_stacks + 10; ++i) deepest = numbers.stack(deepest, 1);
  recording::Profile profile{.unit = 1us};
  numbers.describe_new(profile);
  EXPECT_EQ(profile.functions.at(profile.stacks.at(other).function).name, "(other)");
  EXPECT_LE(profile.stacks.size(), recording::max_stacks);
  EXPECT_TRUE(recording::decode_profile(encode_profile(profile)));
}

}  // namespace
}  // namespace jobwatt::analysis
