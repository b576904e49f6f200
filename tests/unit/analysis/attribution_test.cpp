#include "analysis/attribution/attribution.hpp"

#include <functional>
#include <iostream>
#include <numeric>
#include <random>

#include <gmock/gmock.h>

namespace jobwatt::analysis {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

/// Threads that run three kinds of task of 1 to 5 ms, and the meter that watches them.
struct TaskTrial {
  int threads = 1;
  int intervals = 100;
  double mix_seconds = 0.5;
  double noise = 0.02;
  double idle_watts = 0;
  bool in_turn = false;        ///< The kinds take turns, so the mix never changes.
  bool threads_pause = false;  ///< With each mix, some of the threads go idle.
  bool main_waits = false;     ///< One more thread sits in a region, and draws nothing.
  std::vector<double> response{1};
  double resolution = 0.1;
  bool estimated = false;

  static constexpr double period = 0.1;
  static constexpr std::array<double, 3> watts{10, 20, 30};

  struct Outcome {
    MeterShares shares;  ///< The kinds are regions 1 to 3.
    std::array<double, 3> truth{};
    std::array<double, 3> seconds{};
    double measured = 0;

    double error(int kind) const { return shares.regions[kind + 1].own.joules / truth[kind] - 1; }
    double given_out() const {
      return std::accumulate(shares.regions.begin(), shares.regions.end(), 0.0,
                             [](double sum, const auto& share) { return sum + share.own.joules; });
    }
  };

  std::vector<std::array<double, 3>> schedule(std::mt19937& random) const {
    const double end = intervals * period;
    std::exponential_distribution<double> weight;
    std::vector<std::discrete_distribution<int>> mixes;
    std::vector<int> busy;
    while (static_cast<double>(mixes.size()) * mix_seconds <= end) {
      mixes.push_back({weight(random), weight(random), weight(random)});
      busy.push_back(threads_pause ? 1 + static_cast<int>(random() % threads) : threads);
    }
    std::uniform_real_distribution<double> length(1e-3, 5e-3);
    std::vector<std::array<double, 3>> seconds(intervals + 1);
    for (int thread = 0; thread < threads; ++thread) {
      double now = 0;
      for (int task = 0; now < end; ++task) {
        const auto mix = static_cast<std::size_t>(now / mix_seconds);
        const int kind = in_turn ? task % 3 : mixes[mix](random);
        const double until = now + (in_turn ? 3e-3 : length(random));
        const auto at = static_cast<std::size_t>(now / period);
        const double within = std::min(until, static_cast<double>(at + 1) * period) - now;
        if (thread < busy[mix] && at + 1 < seconds.size()) {
          seconds[at][kind] += within;
          seconds[at + 1][kind] += until - now - within;
        }
        now = until;
      }
    }
    seconds.pop_back();
    return seconds;
  }

  Outcome run(unsigned seed) const {
    std::mt19937 random(seed);
    std::normal_distribution<double> error(1, noise);
    RegionTree tree;
    for (const char* name : {"low", "middle", "high", "main"}) tree.path(0, name);
    MeterAttribution attribution;
    Outcome outcome;
    std::vector<double> drawn;
    for (const auto& seconds : schedule(random)) {
      MeterInterval interval{.seconds = period,
                             .marked_seconds = period,
                             .resolution_seconds = resolution,
                             .estimated = estimated};
      drawn.push_back(0);
      for (std::uint32_t kind = 0; kind < 3; ++kind) {
        const double part = seconds[kind] / (seconds[0] + seconds[1] + seconds[2]);
        const double joules = watts[kind] * seconds[kind] + idle_watts * period * part;
        if (seconds[kind] > 0) interval.times.push_back({kind + 1, seconds[kind]});
        outcome.truth[kind] += joules;
        outcome.seconds[kind] += seconds[kind];
        drawn.back() += joules;
      }
      if (main_waits) interval.times.push_back({4, period});
      for (std::size_t back = 0; back < response.size(); ++back) {
        interval.joules += response[back] * drawn[drawn.size() - std::min(back + 1, drawn.size())];
      }
      interval.joules *= error(random);
      outcome.measured += interval.joules;
      attribution.add(interval, tree);
    }
    outcome.shares = attribution.shares(tree);
    return outcome;
  }
};

std::vector<std::optional<NoFit>> obstacles_of(const TaskTrial::Outcome& outcome) {
  const auto& regions = outcome.shares.regions;
  return {regions[1].obstacle, regions[2].obstacle, regions[3].obstacle};
}

class ShortTasks : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(OnThreads, ShortTasks, testing::Values(1, 8));

TEST_P(ShortTasks, EveryKindIsWithinFivePercentAndInsideItsConfidenceInterval) {
#ifdef NDEBUG
  constexpr int trials = 200;
#else
  constexpr int trials = 20;  // the sanitizers make each ten times slower
#endif
  int close = 0;
  int covered = 0;
  double margins = 0;
  for (int seed = 0; seed < trials; ++seed) {
    const auto outcome = TaskTrial{.threads = GetParam()}.run(seed);
    ASSERT_NEAR(outcome.given_out(), outcome.measured, 1e-9 * outcome.measured);
    ASSERT_FALSE(outcome.shares.idle_watts);
    double worst = 0;
    for (int kind = 0; kind < 3; ++kind) {
      const JouleShare& own = outcome.shares.regions[kind + 1].own;
      worst = std::max(worst, std::abs(outcome.error(kind)));
      covered += std::abs(own.joules - outcome.truth[kind]) <= own.margin ? 1 : 0;
      margins += own.margin / own.joules;
    }
    close += worst <= 0.05 ? 1 : 0;
  }
  std::cout << close << " of " << trials << " trials within 5%; " << covered << " of " << 3 * trials
            << " intervals hold the truth; mean margin " << margins / 3 / trials << '\n';
  EXPECT_GE(close, trials * 0.95);
  EXPECT_GE(covered, 3 * trials * 0.92);
  EXPECT_LT(margins / 3 / trials, 0.04);
}

TEST(Attribution, IdlePowerIsSharedByThreadTimeWhileEveryThreadIsBusy) {
  const auto outcome = TaskTrial{.threads = 8, .idle_watts = 100}.run(1);
  EXPECT_FALSE(outcome.shares.idle_watts);
  for (int kind = 0; kind < 3; ++kind) EXPECT_NEAR(outcome.error(kind), 0, 0.05);
}

TEST(Attribution, IdlePowerIsReportedWhenThreadsComeAndGo) {
  const auto outcome = TaskTrial{.threads = 8, .idle_watts = 100, .threads_pause = true}.run(1);
  EXPECT_NEAR(outcome.shares.idle_watts.value_or(0), 100, 5);
  double idle_joules = 0;
  for (int kind = 0; kind < 3; ++kind) {
    EXPECT_NEAR(outcome.error(kind), 0, 0.05);
    idle_joules += outcome.shares.regions[kind + 1].idle_joules;
  }
  EXPECT_NEAR(idle_joules, 1000, 50);
}

TEST(Attribution, AThreadThatWaitsInARegionTakesItsTimeShareAndSpoilsNoRatio) {
  const auto outcome = TaskTrial{.threads = 8, .main_waits = true}.run(1);
  EXPECT_EQ(outcome.shares.regions[4].obstacle, NoFit::steady_mix);
  EXPECT_NEAR(outcome.shares.regions[4].own.joules / outcome.measured, 1.0 / 9, 1e-6);
  for (int kind = 0; kind < 3; ++kind) EXPECT_NEAR(outcome.error(kind), -1.0 / 9, 0.04);
}

TEST(Attribution, WhatCannotBeFittedIsSharedByTimeWithTheReason) {
  const std::vector<double> second(10, 0.1);
  const std::vector<std::pair<TaskTrial, NoFit>> cases{
      {{.in_turn = true}, NoFit::steady_mix},
      {{.threads = 8, .in_turn = true}, NoFit::steady_mix},
      {{.response = {0, 1}}, NoFit::lagging_sensor},
      {{.response = {0.5, 0.5}}, NoFit::lagging_sensor},
      {{.mix_seconds = 0.1, .response = {0, 0, 1}}, NoFit::lagging_sensor},
      {{.threads = 8, .response = second}, NoFit::lagging_sensor},
      {{.intervals = 3000, .response = second}, NoFit::lagging_sensor},
      {{.estimated = true}, NoFit::estimate},
      {{.resolution = 1}, NoFit::slow_sensor},
      {{.intervals = 10}, NoFit::few_readings},
      {{.intervals = 20, .noise = 0.9}, NoFit::noise},
  };
  for (std::size_t index = 0; index < cases.size(); ++index) {
    SCOPED_TRACE(index);
    const auto outcome = cases[index].first.run(2);
    EXPECT_THAT(obstacles_of(outcome), testing::Each(cases[index].second));
    EXPECT_NEAR(outcome.given_out(), outcome.measured, 1e-9 * outcome.measured);
    EXPECT_EQ(outcome.shares.regions[1].own.margin, 0);
  }
}

/// Feeds `count` intervals of 0.1 s at a steady power.
void hold(MeterAttribution& attribution, const RegionTree& tree, int count, double watts,
          const std::vector<PathTime>& times, double marked = 0.1) {
  while (count-- > 0) attribution.add({0.1, marked, times, watts * 0.1}, tree);
}

std::vector<double> own_joules(const MeterShares& shares) {
  std::vector<double> joules;
  joules.reserve(shares.regions.size());
  for (const RegionShare& share : shares.regions) joules.push_back(share.own.joules);
  return joules;
}

auto about(double value) { return DoubleNear(value, 1e-3); }

TEST(Attribution, LongRegionsGetTheirOwnIntervalsAndRecursionCountsOnce) {
  RegionTree tree;
  const std::uint32_t outer = tree.path(0, "outer");
  const std::uint32_t inner = tree.path(outer, "inner");
  const std::uint32_t again = tree.path(inner, "outer");
  MeterAttribution attribution;
  hold(attribution, tree, 10, 50, {}, 0);
  hold(attribution, tree, 10, 100, {{outer, 0.1}});
  hold(attribution, tree, 10, 300, {{inner, 0.1}});
  hold(attribution, tree, 10, 200, {{again, 0.1}});
  const MeterShares shares = attribution.shares(tree);
  EXPECT_THAT(own_joules(shares), ElementsAre(about(50), about(300), about(300)));
  EXPECT_THAT(shares.regions[1].joules_by, ElementsAre(about(600), 0, 0));
  EXPECT_THAT(shares.regions[2].inclusive.joules, about(500));
}

TEST(Attribution, RegionsThatOverlapAtConstantPowerShareItEvenly) {
  RegionTree tree;
  const std::uint32_t all_along = tree.path(0, "all along");
  const std::uint32_t guest = tree.path(0, "guest");
  MeterAttribution attribution;
  hold(attribution, tree, 100, 100, {{all_along, 0.1}});
  hold(attribution, tree, 100, 100, {{all_along, 0.1}, {guest, 0.1}});
  EXPECT_THAT(own_joules(attribution.shares(tree)), ElementsAre(0, about(1500), about(500)));
}

TEST(Attribution, RegionsThatAlwaysComeTogetherAreFittedAsOneAgainstTheRest) {
  RegionTree tree;
  for (const char* name : {"pack", "send", "compute"}) tree.path(0, name);
  MeterAttribution attribution;
  for (int step = 0; step < 60; ++step) {
    const double each = step % 2 == 0 ? 0.01 : 0.04;
    const double rest = 0.1 - 2 * each;
    hold(attribution, tree, 1, (2 * each * 50 + rest * 200) / 0.1,
         {{1, each}, {2, each}, {3, rest}});
  }
  const MeterShares shares = attribution.shares(tree);
  EXPECT_THAT(own_joules(shares), ElementsAre(about(0), about(75), about(75), about(600)));
  EXPECT_EQ(shares.regions[1].obstacle, NoFit::steady_mix);
  EXPECT_EQ(shares.regions[3].obstacle, std::nullopt);
}

TEST(Attribution, ARegionThatIsToldOnlyFromUnmarkedTimeDoesNotPassForFitted) {
  RegionTree tree;
  for (const char* name : {"main", "task"}) tree.path(0, name);
  MeterAttribution attribution;
  for (int step = 0; step < 100; ++step) {
    const double task = step % 2 == 0 ? 0.02 : 0.08;
    hold(attribution, tree, 1, 50 + 1000 * task, {{1, 0.1}, {2, task}});
    if (step % 10 == 0) hold(attribution, tree, 1, 50, {}, 0);
  }
  const MeterShares shares = attribution.shares(tree);
  EXPECT_EQ(shares.regions[1].obstacle, NoFit::steady_mix);
  EXPECT_EQ(shares.regions[2].obstacle, NoFit::steady_mix);
}

TEST(Attribution, RegionsBeyondTheLimitOfTheFitStillAddUp) {
  RegionTree tree;
  for (int region = 0; region < 80; ++region) tree.path(0, std::to_string(region));
  MeterAttribution attribution;
  for (std::uint32_t step = 0; step < 400; ++step) {
    hold(attribution, tree, 1, 100, {{1 + step % 80, 0.07}, {1 + (step * 7 + 1) % 80, 0.03}});
  }
  const MeterShares shares = attribution.shares(tree);
  const std::vector<double> joules = own_joules(shares);
  EXPECT_THAT(std::accumulate(joules.begin(), joules.end(), 0.0), about(4000));
  EXPECT_EQ(std::ranges::count(shares.regions, NoFit::crowded, &RegionShare::obstacle), 16);
}

TEST(Attribution, RegionsThatComeLateAndMatterMostAreFitted) {
  RegionTree tree;
  MeterAttribution attribution;
  for (int region = 0; region < 100; ++region) {
    hold(attribution, tree, 1, 5, {{tree.path(0, "start-up " + std::to_string(region)), 0.1}});
  }
  const std::uint32_t cool = tree.path(0, "cool");
  const std::uint32_t hot = tree.path(0, "hot");
  std::array<double, 2> truth{};
  for (int step = 0; step < 1000; ++step) {
    const double hot_s = 0.01 * (1 + step * 5 % 9);
    truth = {truth[0] + 100 * (0.1 - hot_s), truth[1] + 250 * hot_s};
    hold(attribution, tree, 1, 100 + 1500 * hot_s, {{cool, 0.1 - hot_s}, {hot, hot_s}});
  }
  const MeterShares shares = attribution.shares(tree);
  const std::vector<double> joules = own_joules(shares);
  EXPECT_EQ(shares.regions[hot].obstacle, std::nullopt);
  EXPECT_NEAR(joules[cool], truth[0], truth[0] / 100);
  EXPECT_NEAR(joules[hot], truth[1], truth[1] / 100);
  EXPECT_THAT(std::accumulate(joules.begin(), joules.end(), 0.0), about(50 + truth[0] + truth[1]));
}

TEST(LeastSquares, AMovedColumnIsAsIfItHadAlwaysBeenPartOfTheOther) {
  Moments moved;
  moved.add({{0, 1}, {1, 2}, {2, 3}}, 4);
  moved.add({{1, 5}, {2, 7}}, 6);
  const Moments expected = moved.combined({{{0, 1}}, {}, {{1, 1}, {2, 1}}});
  moved.move_column(1, 2);
  for (std::size_t place = 0; place < 9; ++place) {
    EXPECT_EQ(moved.product(place / 3, place % 3), expected.product(place / 3, place % 3));
  }
  EXPECT_EQ(moved.solve_non_negative(), expected.solve_non_negative());
}

TEST(LeastSquares, ACoefficientThatWouldBeNegativeIsHeldAtZero) {
  Moments moments;
  moments.add({{0, 1}}, 2);
  moments.add({{0, 1}, {1, 1}}, 1);
  moments.add({{2, 2}}, 6);
  const std::vector<double> best = moments.solve_non_negative();
  EXPECT_THAT(best, ElementsAre(about(1.5), 0, about(3)));
  EXPECT_THAT(moments.squared_error(best), about(0.5));
  EXPECT_THAT(moments.independence(), ElementsAre(about(0.5), about(0.5), about(1)));
}

}  // namespace
}  // namespace jobwatt::analysis
