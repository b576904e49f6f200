// simulate_tuning SEED SEARCHES NOISE MAX_SLOWDOWN KNOB... reads the true seconds and joules of
// each setting, with the first knob changing fastest, and searches them as `jobwatt tune` does. For
// each search it prints the best setting, whether that was called a saving, and the number of runs.

#include <cmath>
#include <iostream>
#include <random>
#include <span>

#include "run/tune/search.hpp"

int main(int count, char** words) try {
  using namespace jobwatt::run::tune;
  const std::vector<std::string> arguments(words + 1, words + count);
  std::vector<Knob> knobs;
  for (std::size_t i = 4; i < arguments.size(); ++i) knobs.push_back(Knob::parse(arguments[i]));
  Problem problem{.grid = Grid(knobs), .max_slowdown = std::stod(arguments.at(3))};
  std::vector<std::pair<double, double>> truth(problem.grid.size());
  for (auto& [seconds, joules] : truth) std::cin >> seconds >> joules;

  std::mt19937_64 random(std::stoul(arguments[0]));
  std::normal_distribution<double> noise(1, std::stod(arguments[2]));
  const RunTrial run_trial = [&](Setting setting, Phase phase, std::optional<double> limit_s) {
    Trial trial{setting,
                phase,
                Outcome::done,
                truth[setting].first * noise(random),
                {.joules = truth[setting].second * noise(random), .measured = true}};
    if (limit_s && trial.seconds > *limit_s) trial = {setting, phase, Outcome::stopped, *limit_s};
    return trial;
  };
  for (int left = std::stoi(arguments[1]); left > 0; --left) {
    problem.seed = random();
    const SearchResult result =
        search(problem, {run_trial(baseline, Phase::warmup, std::nullopt)}, run_trial);
    std::cout << result.best << ' ' << result.saves() << ' ' << result.trials.size() << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
