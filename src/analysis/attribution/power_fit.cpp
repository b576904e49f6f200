#include "analysis/attribution/power_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace jobwatt::analysis {
namespace {

constexpr std::size_t max_blocks = 32;
constexpr std::size_t min_blocks = max_blocks / 2;
/// Student's t for 95% with the fewest blocks.
constexpr double t_quantile = 2.13;

/// A column is told apart only if a tenth of its size varies independently of the others.
constexpr double min_independence = 0.1 * 0.1;
constexpr double alike_cosine = 0.95;

/// Marked time less what it would be if the number of busy threads never changed. Its coefficient
/// is the idle power. Unlike marked time itself it is not collinear with regions that keep every
/// thread busy: it vanishes, and the idle power falls to them by thread time.
Terms idle_contrast(const std::vector<double>& seconds) {
  const double thread_seconds =
      std::accumulate(seconds.begin() + PowerFit::first_region_column, seconds.end(), 0.0);
  Terms contrast{{PowerFit::marked_column, 1}};
  for (std::size_t column = PowerFit::first_region_column; column < seconds.size(); ++column) {
    if (seconds[column] <= 0) continue;
    contrast.push_back({column, -seconds[PowerFit::marked_column] / thread_seconds});
  }
  return contrast;
}

/// Merges or drops columns, the least independent first, until all can be told apart. The first
/// `fixed` are left alone.
void separate(std::vector<Terms>& model, std::size_t fixed, const Moments& all) {
  while (model.size() > fixed) {
    const Moments moments = all.combined(model);
    const std::vector<double> independence = moments.independence();
    std::size_t worst = fixed;
    for (std::size_t column = fixed; column < model.size(); ++column) {
      if (independence[column] < independence[worst]) worst = column;
    }
    if (independence[worst] >= min_independence) return;

    std::size_t partner = worst;
    double likeness = alike_cosine;
    for (std::size_t column = fixed; column < model.size(); ++column) {
      if (column == worst || moments.cosine(column, worst) <= likeness) continue;
      likeness = moments.cosine(column, worst);
      partner = column;
    }
    if (partner != worst) {
      model[partner].insert(model[partner].end(), model[worst].begin(), model[worst].end());
    }
    model.erase(model.begin() + static_cast<std::ptrdiff_t>(worst));
  }
}

std::vector<double> fit_watts(const Moments& moments, const std::vector<Terms>& model,
                              std::size_t columns) {
  const std::vector<double> coefficients = moments.combined(model).solve_non_negative();
  std::vector<double> watts(columns);
  for (std::size_t index = 0; index < model.size(); ++index) {
    for (const Term& term : model[index]) watts[term.column] += term.value * coefficients[index];
  }
  return watts;
}

Moments sum_without(const std::vector<Moments>& blocks, const Moments* left_out) {
  Moments sum;
  for (const Moments& block : blocks) {
    if (&block != left_out) sum.add(block);
  }
  return sum;
}

std::optional<double> certain_idle_watts(const PowerModel& model) {
  std::vector<double> replicates;
  replicates.reserve(model.replicates.size());
  for (const auto& watts : model.replicates) replicates.push_back(watts[PowerFit::marked_column]);
  const double idle = model.watts[PowerFit::marked_column];
  return jackknife_margin(replicates) < idle / 4 ? std::optional(idle) : std::nullopt;
}

}  // namespace

double jackknife_margin(const std::vector<double>& replicates) {
  if (replicates.empty()) return 0;
  const auto count = static_cast<double>(replicates.size());
  const double mean = std::accumulate(replicates.begin(), replicates.end(), 0.0) / count;
  double squares = 0;
  for (const double replicate : replicates) squares += (replicate - mean) * (replicate - mean);
  return t_quantile * std::sqrt(squares * (count - 1) / count);
}

void PowerFit::add(const Terms& row, double seconds, double joules, bool shared) {
  lag_check_.add(row, seconds, joules);
  for (const Term& term : row) {
    if (term.column >= seconds_.size()) seconds_.resize(term.column + 1);
    seconds_[term.column] += term.value;
  }
  // Blocks are cut by shared intervals, so that a short phase of tasks in a long run spans many.
  if (shared && shared_rows_++ == blocks_.size() * block_rows_) {
    if (blocks_.size() == max_blocks) {
      for (std::size_t pair = 0; pair < min_blocks; ++pair) {
        Moments both = std::move(blocks_[2 * pair]);
        both.add(blocks_[2 * pair + 1]);
        blocks_[pair] = std::move(both);
      }
      blocks_.resize(min_blocks);
      block_rows_ *= 2;
    }
    blocks_.emplace_back();
  }
  blocks_.back().add(row, joules);
}

void PowerFit::move_column(std::size_t from, std::size_t to) {
  seconds_.resize(std::max({seconds_.size(), from + 1, to + 1}));
  seconds_[to] += std::exchange(seconds_[from], 0);
  for (Moments& block : blocks_) block.move_column(from, to);
  lag_check_.move_column(from, to);
}

PowerFit::Outcome PowerFit::solve() const {
  if (blocks_.size() < min_blocks) return {.obstacle = NoFit::few_readings};
  const Moments all = sum_without(blocks_, nullptr);

  std::vector<Terms> model{idle_contrast(seconds_)};
  const double variation =
      all.combined(model).product(0, 0) / all.product(marked_column, marked_column);
  const std::size_t fixed = variation > 1e-6 ? 1 : 0;
  model.resize(fixed);
  for (std::size_t column = 0; column < seconds_.size(); ++column) {
    if (column != marked_column && seconds_[column] > 0) model.push_back({{column, 1}});
  }
  if (shared_rows_ < 2 * model.size()) return {.obstacle = NoFit::few_readings};
  // Without a column the fit may be poor, and a delayed copy better by chance.
  const std::vector<Terms> every_column = model;
  separate(model, fixed, all);
  if (model.size() < fixed + 2) return {.obstacle = NoFit::steady_mix};
  if (lag_check_.lags(every_column)) return {.obstacle = NoFit::lagging_sensor};

  PowerModel result{.watts = fit_watts(all, model, seconds_.size())};
  for (const Moments& block : blocks_) {
    result.replicates.push_back(fit_watts(sum_without(blocks_, &block), model, seconds_.size()));
  }
  for (std::size_t index = fixed; index < model.size(); ++index) {
    std::vector<std::size_t>& group = result.groups.emplace_back();
    for (const Term& term : model[index]) group.push_back(term.column);
  }
  if (variation >= min_independence) result.idle_watts = certain_idle_watts(result);
  return {.model = std::move(result)};
}

}  // namespace jobwatt::analysis
