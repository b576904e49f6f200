#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "analysis/load_runs.hpp"
#include "simulated_node.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::analysis {
namespace {

class Runs : public testing::Test {
 protected:
  static SimulatedNode node(const std::string& run, const std::string& host, double watts) {
    SimulatedNode made;
    made.header.run.id = run;
    made.header.node.host = host;
    made.package(SimulatedNode::steady(watts));
    return made;
  }

  void record(SimulatedNode made, double begin, double end,
              const recording::Execution& execution = {}) {
    made.execution(begin, end, execution);
    folders_.push_back(scratch_.path() / made.header.run.id);
    made.save(folders_.back(), begin, end);
  }

  RunSummary load() const { return load_runs(folders_); }

  ScratchFolder scratch_;
  std::vector<fs::path> folders_;
};

TEST_F(Runs, AnyOverlapOnANodeCountsOnce) {
  std::mt19937 random(5);
  for (int trial = 0; trial < 10; ++trial) {
    folders_.clear();
    Spans spans;
    for (int i = 0; i < 4; ++i) {
      const auto begin = static_cast<double>(100 + random() % 20);
      const double end = begin + static_cast<double>(1 + random() % 8);
      record(node(fmt::format("run{}-{}", trial, i / 2), "n1", 100), begin, end);
      spans.push_back({SimulatedNode::at(begin), SimulatedNode::at(end)});
    }
    const RunSummary run = load();
    const double seconds = total_seconds(unite(spans));
    ASSERT_NEAR(run.duration_s, seconds, 1e-6);
    ASSERT_NEAR(run.energy.joules, 100 * seconds, 1e-4);
    ASSERT_NEAR(run.energy.missing_s, 0, 1e-6);
  }
}

TEST_F(Runs, APlainCommandOnAnotherHostIsALaunchOfItsOwn) {
  record(node("r", "n1", 100), 100, 110);
  record(node("r", "n2", 100), 200, 210);
  const RunSummary run = load();
  EXPECT_EQ(run.launches, 2);
  EXPECT_EQ(run.rounds.size(), 2);
}

TEST_F(Runs, LaunchesAtOnceAddTheirOwnGpusAndShares) {
  for (const std::string run : {"a", "b"}) {
    SimulatedNode made = node(run, "n1", 100);
    made.gpu("nvidia0", 300, run == "a");
    made.gpu("nvidia1", 500, run == "b");
    made.gpu("nvidia2", 700, true);
    made.cpu_time(SimulatedNode::steady(4), SimulatedNode::steady(1));
    record(made, 100, 110);
  }
  const RunSummary run = load();
  EXPECT_NEAR(run.energy.joules, 10 * (100 + 300 + 500 + 700), 1e-4);
  EXPECT_NEAR(run.share.joules, 10 * (100 / 2.0 + 300 + 500 + 700), 1e-4);
  EXPECT_EQ(run.energy.covers, covers_cpu | covers_gpu);
}

TEST_F(Runs, OneThatLiesWhollyInsideAnotherStillHasItsShare) {
  for (const auto& [run, begin, end] : {std::tuple{"outer", 100, 110}, {"inner", 102, 106}}) {
    SimulatedNode made = node(run, "n1", 100);
    made.cpu_time(SimulatedNode::steady(4), SimulatedNode::steady(1));
    record(made, begin, end);
  }
  EXPECT_NEAR(load().share.joules, (10 + 4) * 100 / 4.0, 1e-4);
}

TEST_F(Runs, OnDifferentNodesLastAsLongAsTheyDidTogether) {
  record(node("first", "n1", 100), 100, 110);
  record(node("second", "n2", 100), 200, 205);
  EXPECT_NEAR(load().duration_s, 15, 1e-6);
}

TEST_F(Runs, ARebootedNodeHasANewClock) {
  SimulatedNode rebooted = node("run", "n1", 100);
  rebooted.header.node.boot_id = "second";
  record(node("run", "n1", 100), 100, 110);
  record(rebooted, 100, 110);
  EXPECT_NEAR(load().energy.joules, 2000, 1e-4);
}

TEST_F(Runs, NameMissingRanksInRanges) {
  for (const int rank : {1, 2, 6}) {
    SimulatedNode made = node("run", fmt::format("n{}", rank), 100);
    made.header.run.ranks = 8;
    record(made, 100, 110, {.rank = rank});
  }
  EXPECT_THAT(load().warnings,
              testing::Contains(
                  testing::Field(&Warning::message, testing::EndsWith("5 of 8 ranks: 0, 3-5, 7"))));
}

TEST_F(Runs, NameTheirOutliersAndWhatIsMissing) {
  int rank = 0;
  for (const double watts : {100, 102, 98, 150, 101}) {
    SimulatedNode made = node("run", fmt::format("n{}.example.org", rank + 8), watts);
    made.header.run.ranks = made.header.run.nodes = 7;
    made.header.run.node_list = "n[8-14]";
    // Each node counts from its own boot.
    record(made, 1000.0 * (rank + 1), 1000.0 * (rank + 1) + 10, {.rank = rank});
    ++rank;
  }
  const RunSummary run = load();
  EXPECT_NEAR(run.duration_s, 10, 1e-9);
  EXPECT_NEAR(run.energy.joules, 5510, 1e-4);
  EXPECT_THAT(run.imbalance->outliers, testing::ElementsAre("n11.example.org"));
  EXPECT_EQ(run.missing_nodes, 2);
  EXPECT_EQ(run.state, State::interrupted);
  const auto says = [](const char* text) {
    return testing::Field(&Warning::message, testing::HasSubstr(text));
  };
  EXPECT_THAT(run.warnings,
              testing::ElementsAre(says("2 of 7 nodes: n13, n14"), says("2 of 7 ranks: 5-6")));
}

TEST_F(Runs, CoverWhatEveryNodeCovers) {
  SimulatedNode metered = node("run", "n2", 100);
  metered.meter({"ipmi", "node", recording::DeviceKind::node}, SimulatedNode::steady(400));
  record(node("run", "n1", 100), 100, 110);
  record(metered, 100, 110);
  const RunSummary run = load();
  EXPECT_NEAR(run.energy.joules, 5000, 1e-4);
  EXPECT_EQ(run.energy.covers, covers_cpu);
  EXPECT_THAT(run.warnings,
              testing::ElementsAre(testing::Field(&Warning::code, "coverage-differs")));
}

TEST_F(Runs, AFileThatIsNoRecordingIsAWarning) {
  record(node("run", "n1", 100), 100, 110);
  scratch_.write("run/n2.00000000.jwr", "something else");
  const RunSummary run = load();
  EXPECT_NEAR(run.energy.joules, 1000, 1e-4);
  EXPECT_THAT(run.warnings,
              testing::ElementsAre(testing::Field(&Warning::code, "recording-unreadable")));
}

}  // namespace
}  // namespace jobwatt::analysis
