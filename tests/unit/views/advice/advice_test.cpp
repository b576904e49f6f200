#include "views/advice/advice.hpp"

#include <gmock/gmock.h>

namespace jobwatt::views::advice {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// A job that had all 128 hardware threads of a node with 64 cores, and kept some busy.
analysis::RunSummary run_on(double busy_cpus, double seconds = 3600) {
  analysis::NodeSummary node{.state = analysis::State::finished, .duration_s = seconds};
  node.header.run.scope = recording::scope::step;
  node.header.node = {.host = "n1", .cpus = 128, .allocated_cpus = 128, .cores = 64};
  node.measured = {{Instant(), Instant(from_seconds(seconds))}};
  node.share = node.energy = {.joules = 1e6, .covers = analysis::covers_node, .measured = true};
  node.share_history = {{node.measured.front(), 1, 1, 1e6}};
  node.rounds = {{seconds, node.energy, node.share}};
  node.usage = {.cpu_s = busy_cpus * seconds};
  analysis::RunSummary run{.ids = {"one"}, .state = analysis::State::finished, .nodes = {node}};
  add_up_nodes(run);
  return run;
}

std::vector<std::string> codes(const analysis::RunSummary& run) {
  std::vector<std::string> found;
  for (const Finding& finding : advise(run)) found.push_back(finding.code);
  return found;
}

TEST(Advice, GivesEvidenceAStakeAndARemedy) {
  EXPECT_EQ(
      advise(run_on(1)).at(0).message(),
      "127 of 128 allocated CPUs were idle: up to 984 kJ. Ask for fewer, or set OMP_NUM_THREADS.");
}

TEST(Advice, TakesOneThreadOnEachCoreForFullUse) { EXPECT_THAT(codes(run_on(63)), IsEmpty()); }

TEST(Advice, IsSilentOnAShortRun) {
  EXPECT_THAT(codes(run_on(1, 29.9)), IsEmpty());
  EXPECT_THAT(codes(run_on(1, 30)), ElementsAre("idle-cpus"));
}

TEST(Advice, IsSilentUnderATwentiethOfTheEnergy) {
  analysis::RunSummary run = run_on(60);
  run.nodes[0].idle = {{Instant(), Instant(170s)}};
  EXPECT_THAT(codes(run), IsEmpty());
  run.nodes[0].idle = {{Instant(), Instant(190s)}};
  EXPECT_THAT(codes(run), ElementsAre("idle-start"));
}

TEST(Advice, DoesNotBlameTheCpusForAnIdleStart) {
  analysis::RunSummary run = run_on(30);
  run.nodes[0].idle = {{Instant(1s), Instant(1800s)}};
  EXPECT_THAT(codes(run), ElementsAre("idle-start"));
}

TEST(Advice, CountsAStallInTheMiddleAsIdleCpus) {
  analysis::RunSummary run = run_on(30);
  run.nodes[0].idle = {{Instant(900s), Instant(2700s)}};
  EXPECT_THAT(codes(run), ElementsAre("idle-cpus"));
}

TEST(Advice, TakesAGpuThatWasNotReadToBeBusy) {
  analysis::RunSummary run = run_on(1);
  run.nodes[0].idle = {{Instant(900s), Instant(3600s)}};
  run.nodes[0].header.node.allocated_gpus = 1;
  EXPECT_THAT(codes(run), IsEmpty());
}

TEST(Advice, RanksThreeFindingsAtMost) {
  analysis::RunSummary run = run_on(16);
  run.exit_code = 1;
  run.nodes[0].idle = {{Instant(), Instant(400s)}, {Instant(3300s), Instant(3600s)}};
  EXPECT_EQ(apply_rules(run).size(), 4);
  EXPECT_THAT(codes(run), ElementsAre("failed-run", "idle-cpus", "idle-start"));
}

TEST(Advice, LosesOnlyTheRoundThatFailed) {
  analysis::RunSummary run = run_on(64);
  run.exit_code = 1;
  run.rounds.push_back({10, {}, run.share.scaled(0.25)});
  EXPECT_DOUBLE_EQ(advise(run).at(0).at_stake.joules, 2.5e5);
}

TEST(Advice, SaysNothingOfAShareThatIsTooSmallToResolve) {
  analysis::RunSummary run = run_on(1);
  run.share.above_joules = run.share.below_joules = run.share.joules;
  EXPECT_THAT(codes(run), IsEmpty());
}

TEST(Advice, AddsUpTheFindingsOfAnArraysTasks) {
  analysis::RunSummary sum = run_on(64);
  sum.ids = {"one", "two", "three"};
  sum.share.joules = 3e6;
  for (const int busy : {32, 64, 16}) {
    analysis::RunSummary part = run_on(busy);
    part.ids = {sum.ids[sum.parts.size()]};
    sum.parts.push_back(std::make_shared<analysis::RunSummary>(part));
  }
  EXPECT_THAT(advise(sum).at(0).message(),
              testing::StartsWith("In run three, 112 of 128 allocated CPUs were idle; 2 of the 3 "
                                  "runs were alike: up to 1.25 MJ."));
}

}  // namespace
}  // namespace jobwatt::views::advice
