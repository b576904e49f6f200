#include "site/accounting/account/overclaim.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include <gmock/gmock.h>

namespace jobwatt::site {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::Pointwise;

/// Of a node that draws 100 W.
NodeClaim::Slice steady(double begin_s, double end_s, double part, double gpu_watts = 0) {
  const double seconds = end_s - begin_s;
  return {{begin_s, end_s, part, part, 100 * part * seconds}, gpu_watts * seconds};
}

auto are_joules(const std::vector<double>& joules) { return Pointwise(DoubleNear(1e-6), joules); }

std::vector<double> excess_of(const std::vector<NodeClaim>& claims) {
  return excess_joules(claims);
}

TEST(Overclaim, IdleJobsDivideTheNodeWhileTheyOverlap) {
  EXPECT_THAT(excess_of({{.slices = {steady(0, 100, 1)}},
                         {.slices = {steady(40, 50, 1)}},
                         {.slices = {steady(100, 110, 1)}}}),
              are_joules({500, 500, 0}));
}

TEST(Overclaim, AJobThatSleepsBesideABusyOneTakesNothingFromIt) {
  EXPECT_THAT(excess_of({{.slices = {steady(0, 10, 1)}},
                         {.slices = {steady(5, 10, 0), steady(10, 15, 1)}}}),
              Each(0));
}

TEST(Overclaim, AClaimToTheWholeNodeGivesWayToCpuTime) {
  EXPECT_THAT(excess_of({{.slices = {steady(0, 20, 1)}}, {.slices = {steady(5, 15, 0.25)}}}),
              are_joules({250, 0}));
}

TEST(Overclaim, OversubscribedJobsAreReducedAlike) {
  const NodeClaim half{.slices = {steady(0, 30, 0.5)}};
  EXPECT_THAT(excess_of({half, half, half}), are_joules({500, 500, 500}));
}

TEST(Overclaim, AMeanOverALongTimeLeavesRoomForAShortJob) {
  const NodeClaim long_job{.slices = {{{.end_s = 1000, .part = 0.6, .joules = 60'000}}}};
  EXPECT_THAT(excess_of({long_job, {.slices = {steady(100, 160, 0.9)}}}), Each(0));
  EXPECT_THAT(excess_of({long_job, {.slices = {steady(100, 160, 1)}}}), Each(0));
}

TEST(Overclaim, OnlyAGpuThatTwoJobsClaimIsDivided) {
  const std::vector slices{steady(0, 10, 0.25, 300)};
  EXPECT_THAT(excess_of({{.slices = slices, .gpus = {{"nvidia0", 2. / 3}, {"nvidia1", 1. / 3}}},
                         {.slices = {steady(0, 10, 0.25, 100)}, .gpus = {{"nvidia1", 1}}},
                         {.slices = slices, .gpus = {{"nvidia2", 1}}}}),
              are_joules({500, 500, 0}));
}

/// Jobs that come and go on a node of varying power. Each is busy or idle by turns.
struct RandomNode {
  RandomNode(unsigned seed, bool idle_jobs_claim_all) {
    constexpr int jobs = 6;
    constexpr int seconds = 600;
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    std::vector<analysis::NodeSummary> nodes(jobs, {.anchor = recording::Anchor{}});
    std::vector<analysis::ShareHistory> histories(jobs);
    std::vector<std::pair<int, int>> times;
    for (int job = 0; job < jobs; ++job) {
      const int begin = below(seconds / 2);
      times.emplace_back(begin, begin + 1 + below(seconds / 2));
    }
    std::vector<int> cpus(jobs);
    for (int second = 0; second < seconds; ++second) {
      std::vector<int> running;
      int busy = 0;
      for (int job = 0; job < jobs; ++job) {
        if (second < times[job].first || second >= times[job].second) continue;
        if (below(20) == 0) cpus[job] = below(3) == 0 ? 1 + below(4) : 0;
        running.push_back(job);
        busy += cpus[job];
      }
      const double joules = 60 + 15 * busy;
      if (!running.empty()) drawn += joules;
      const double idle_part = idle_jobs_claim_all ? 1 : 1. / jobs;
      for (const int job : running) {
        const double part = busy == 0 ? idle_part : 1. * cpus[job] / busy;
        histories[job].add(
            {{Instant(second * 1s), Instant((second + 1) * 1s)}, part, part, joules});
        nodes[job].share.joules += part * joules;
      }
    }
    for (int job = 0; job < jobs; ++job) {
      nodes[job].share_history = histories[job].slices();
      claims.push_back(NodeClaim::of(nodes[job]));
      claimed += nodes[job].share.joules;
    }
  }

  double excess() const {
    const std::vector<double> each = excess_joules(claims);
    return std::reduce(each.begin(), each.end());
  }

  std::vector<NodeClaim> claims;
  double drawn = 0;
  double claimed = 0;
};

TEST(Overclaim, SoundSharesOfRandomNodesStay) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const RandomNode node(seed, false);
    EXPECT_NEAR(node.excess(), 0, 1e-3 * node.drawn) << seed;
  }
}

TEST(Overclaim, RandomNodesAreBilledWhatTheyDrew) {
  int overclaimed = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    const RandomNode node(seed, true);
    overclaimed += node.claimed > 1.1 * node.drawn ? 1 : 0;
    EXPECT_NEAR(node.claimed - node.excess(), node.drawn, 1e-3 * node.drawn) << seed;
  }
  EXPECT_GT(overclaimed, 50);
}

TEST(ShareHistory, StaysShortAndKeepsItsSums) {
  analysis::ShareHistory history;
  for (int second = 0; second < 10'000; ++second) {
    const double part = second % 2;
    history.add({{Instant(second * 1s), Instant((second + 1) * 1s)}, part, part, 100, 7});
  }
  double node_s = 0;
  double gpu_joules = 0;
  for (const analysis::ShareSlice& slice : history.slices()) {
    node_s += slice.part * slice.span.seconds();
    gpu_joules += slice.gpu_joules;
  }
  EXPECT_LE(history.slices().size(), 32);
  EXPECT_NEAR(node_s, 5000, 1e-6);
  EXPECT_NEAR(gpu_joules, 70'000, 1e-6);
}

TEST(ShareHistory, TheRunsOfOneJobClaimANodeOnce) {
  const std::vector<analysis::ShareSlice> tasks{{{Instant(0s), Instant(6s)}, 1, 1, 600},
                                                {{Instant(4s), Instant(10s)}, 1, 1, 600}};
  const std::vector<analysis::ShareSlice> slices = analysis::ShareHistory::of(tasks).slices();
  ASSERT_EQ(slices.size(), 1);
  EXPECT_EQ(slices[0].least_part, 1);
  EXPECT_NEAR(slices[0].shared_joules, 1000, 1e-9);
}

}  // namespace
}  // namespace jobwatt::site
