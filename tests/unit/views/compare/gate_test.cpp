#include "views/compare/gate.hpp"

#include <random>

#include <gtest/gtest.h>

namespace jobwatt::views::compare {
namespace {

TEST(Difference, MatchesWelchsTest) {
  // Variances 1 and 10 give 5.16 degrees of freedom, and t = 2.547.
  const auto difference = difference_of(RoundValues{9, 10, 11}, RoundValues{11, 13, 15, 17, 19});
  EXPECT_DOUBLE_EQ(difference->change, 0.5);
  EXPECT_NEAR(*difference->margin, 2.547 * std::sqrt(1.0 / 3 + 2) / 10, 1e-3);
  EXPECT_FALSE(difference_of(RoundValues{1}, RoundValues{2, 3})->is_shown());
  EXPECT_FALSE(difference_of(RoundValues{0.1, 0.1, 0.1}, RoundValues{0.1, 0.1})->is_shown());
  EXPECT_FALSE(difference_of(RoundValues{0, 0}, RoundValues{2, 3}));
}

/// The part of 2,000 trials in which any gate fails.
double failures(std::string_view gates, double slowdown, std::size_t rounds_a,
                std::size_t rounds_b) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(0, 0.05);
  const auto sample = [&](std::size_t rounds, double mean) {
    RoundValues values(rounds);
    for (double& value : values) value = mean * noise(random);
    return values;
  };
  int failed = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<ComparedMetric> metrics;
    for (const char* name : {"energy", "time", "power", "edp"}) {
      metrics.push_back({.name = name, .a = sample(rounds_a, 1), .b = sample(rounds_b, slowdown)});
    }
    failed += std::ranges::any_of(judge_gates(parse_gates(gates), metrics), &Gate::failed) ? 1 : 0;
  }
  return failed / 2000.0;
}

TEST(Gate, EqualProgramsFailInAtMostOneTrialOfTwenty) {
  EXPECT_LE(failures("energy=0%", 1, 2, 2), 0.05);
  EXPECT_LE(failures("energy=0%", 1, 5, 5), 0.05);
  EXPECT_LE(failures("energy=0%", 1, 3, 20), 0.05);
  EXPECT_LE(failures("energy=0%,time=0%,power=0%,edp=0%", 1, 5, 5), 0.05);
}

TEST(Gate, ARegressionFailsOnlyAboveTheLimit) {
  EXPECT_GE(failures("energy=5%", 1.2, 5, 5), 0.95);
  EXPECT_EQ(failures("energy=50%", 1.2, 5, 5), 0);
  EXPECT_EQ(failures("energy=5%", 0.8, 5, 5), 0);
}

}  // namespace
}  // namespace jobwatt::views::compare
