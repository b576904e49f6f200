#include "run/tune/search.hpp"

#include <algorithm>
#include <random>

#include <gmock/gmock.h>

#include "base/error.hpp"

namespace jobwatt::run::tune {
namespace {

using testing::ElementsAre;

Grid grid_of(std::initializer_list<std::string_view> texts) {
  std::vector<Knob> knobs;
  for (const std::string_view text : texts) knobs.push_back(Knob::parse(text));
  return Grid(knobs);
}

/// Negative seconds stand for a failure.
struct Truth {
  double seconds = 100;
  double joules = 1000;
};

struct Simulation {
  Problem problem;
  std::function<Truth(Setting, Phase)> truth = [](Setting, Phase) { return Truth(); };
  double noise = 0.03;
  double drift = 0;  ///< Of the energy, from run to run.

  SearchResult run(std::uint64_t seed = 1, std::vector<Trial> earlier = {}) {
    problem.seed = seed;
    std::mt19937_64 random(seed);
    std::normal_distribution<double> factor(1, noise);
    double level = 1;
    const RunTrial run_trial = [&](Setting setting, Phase phase,
                                   std::optional<double> limit_s) -> Trial {
      const auto [seconds, joules] = truth(setting, phase);
      if (seconds < 0) return {setting, phase, Outcome::failed, 1, {.joules = 1}};
      const double taken_s = seconds * factor(random);
      if (limit_s && taken_s > *limit_s) return {setting, phase, Outcome::stopped, *limit_s};
      return {setting,
              phase,
              Outcome::done,
              taken_s,
              {.joules = joules * factor(random) * (level *= 1 + drift)}};
    };
    earlier.push_back(run_trial(baseline, Phase::warmup, std::nullopt));
    return search(problem, std::move(earlier), run_trial);
  }
};

Simulation of_table(std::string_view knob, const std::vector<Truth>& table) {
  return {{grid_of({knob})}, [table](Setting setting, Phase) { return table[setting]; }};
}

std::size_t runs_of(const SearchResult& result, Setting setting) {
  return std::ranges::count(result.trials, setting, &Trial::setting);
}

TEST(Search, SeldomCallsEqualSettingsASavingEvenWhileTheMachineDrifts) {
  Simulation simulation{.problem = {grid_of({"A=x,y,z"})}, .noise = 0.005, .drift = 0.01};
  int savings = 0;
  for (int seed = 0; seed < 100; ++seed) savings += simulation.run(seed).saves() ? 1 : 0;
  EXPECT_LE(savings, 5);
}

TEST(Search, ConfirmsInFreshRunsThatTakeTurns) {
  const SearchResult result = of_table("N=8,4,2,1", {{}, {101, 700}, {150, 500}, {900, 400}}).run();
  EXPECT_EQ(result.best, 1);
  EXPECT_TRUE(result.saves());
  EXPECT_THAT(-0.3, testing::AllOf(testing::Gt(result.confirmation->cost.low),
                                   testing::Lt(result.confirmation->cost.high)));
  std::vector<Setting> last;
  for (const Trial& trial : std::span(result.trials).last(10)) last.push_back(trial.setting);
  EXPECT_THAT(last, ElementsAre(1, 0, 1, 0, 1, 0, 1, 0, 1, 0));
  // Clear losers get one run, and the slowest not even a whole one.
  EXPECT_EQ(runs_of(result, 2) + runs_of(result, 3), 2);
  EXPECT_EQ(std::ranges::find(result.trials, 3, &Trial::setting)->outcome, Outcome::stopped);
}

TEST(Search, FollowsItsGoalAndItsSlowdown) {
  Simulation simulation = of_table("A=a,b,c,d", {{}, {50, 1500}, {70, 700}, {150, 500}});
  simulation.problem.max_slowdown = 1;
  for (const auto& [goal, best] : {std::pair(Goal::time, 1), {Goal::edp, 2}, {Goal::energy, 3}}) {
    simulation.problem.goal = goal;
    EXPECT_EQ(simulation.run().best, best);
  }
}

TEST(Search, ASettingThatFailsOnlyWhenConfirmedGivesWayToTheNext) {
  Simulation simulation{{grid_of({"A=a,b,c"})}, [](Setting setting, Phase phase) {
                          if (setting == 1 && phase == Phase::confirm) return Truth{-1};
                          return std::array{Truth(), Truth{90, 100}, Truth{90, 500}}[setting];
                        }};
  const SearchResult result = simulation.run();
  EXPECT_EQ(result.best, 2);
  EXPECT_NEAR(result.confirmation->cost.value, -0.5, 0.05);
}

TEST(Search, ALuckyCandidateIsNotCalledASaving) {
  Simulation simulation{{grid_of({"A=a,b"})}, [](Setting setting, Phase phase) {
                          return setting == 1 ? Truth{phase == Phase::search ? 90. : 120., 500}
                                              : Truth();
                        }};
  const SearchResult result = simulation.run();
  EXPECT_EQ(result.best, baseline);
  EXPECT_FALSE(result.saves());
}

TEST(Search, TakesAThirdOfFiveRunsOfEachSetting) {
  Simulation simulation{{grid_of({"T=16,8,4,2,1", "F=30,24,18,12"})}};
  for (int seed = 0; seed < 3; ++seed) EXPECT_LE(simulation.run(seed).trials.size(), 33);
}

TEST(Search, KeepsToAnyBudget) {
  Simulation simulation =
      of_table("N=1,2,3,4,5,6", {{}, {90, 900}, {80, 800}, {80, 500}, {90, 700}, {300, 900}});
  for (std::size_t runs = 1; runs < 24; ++runs) {
    simulation.problem.budget = {.runs = runs};
    const SearchResult result = simulation.run(runs);
    EXPECT_LE(result.trials.size(), runs);
    EXPECT_TRUE(runs < 14 || result.saves()) << runs;
    EXPECT_TRUE(runs > 8 || !result.is_finished) << runs;
    simulation.problem.budget = {.seconds = 110.0 * static_cast<double>(runs)};
    EXPECT_GE(seconds_left(simulation.problem, simulation.run(runs).trials), -1e-6);
  }
}

TEST(Search, GoesOnFromAnyTrial) {
  Simulation simulation = of_table("N=1,2,3", {{}, {90, 500}, {80, 800}});
  simulation.noise = 1e-9;
  const std::vector<Trial> whole = simulation.run().trials;
  for (auto end = whole.begin(); end != whole.end(); ++end) {
    const SearchResult result = simulation.run(1, {whole.begin(), end + 1});
    EXPECT_EQ(result.best, 1);
    EXPECT_EQ(result.trials.size(), whole.size() + 1);  // for its own warm-up
  }
}

TEST(Grid, ReplacesOnlyItsOwnNamesAndOnlyOnce) {
  const Grid grid = grid_of({"A={B},x", R"(B=0\,1,)"});
  EXPECT_THAT(grid.command_for(0, {"-n{A}{B}", "${A} {C} {{B}} {A"}),
              ElementsAre("-n{B}0,1", "${A} {C} {0,1} {A"));
  EXPECT_EQ(grid.describe(3), "A=x B unset");
}

TEST(Grid, RefusesWhatItCannotSearch) {
  for (const char* text : {"A", "A=", "=1,2", "1A=1,2", "A-B=1,2", "A=1,1"})
    EXPECT_THROW(Knob::parse(text), UsageError) << text;
  EXPECT_THROW(grid_of({"A=1,2", "A=3"}), UsageError);
}

}  // namespace
}  // namespace jobwatt::run::tune
