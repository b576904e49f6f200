#include "run/tune/response_model.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include <Eigen/Cholesky>

#include "analysis/statistics.hpp"
#include "base/text.hpp"

namespace jobwatt::run::tune {
namespace {

/// The logarithms of the noise, of each setting's own effect, of the effect that neighbours share,
/// and of the distance over which they share it along each knob.
using Parameters = std::vector<double>;
enum ParameterIndex : std::size_t { noise_index, own_index, shared_index, first_length_index };

/// Log-normal. With a handful of runs they decide, and with more the runs do.
struct Prior {
  double median;
  double width;
};

Prior prior_of(std::size_t parameter) {
  if (parameter == noise_index) return {0.025, 1.0};
  if (parameter == own_index) return {0.015, 1.5};
  return parameter == shared_index ? Prior{0.2, 1.5} : Prior{1.0, 0.8};
}

/// Numbers lie from 0 to 1, by their logarithm if they can. Other values are all 1 apart.
Eigen::MatrixXd distances_of(const Knob& knob) {
  const auto count = std::ssize(knob.values);
  Eigen::VectorXd places(count);
  for (Eigen::Index i = 0; i < count; ++i) places[i] = parse_real(knob.values[i]).value_or(NAN);
  if (places.allFinite() && places.minCoeff() > 0) places = places.array().log();
  const double width = places.allFinite() ? places.maxCoeff() - places.minCoeff() : 0;
  if (!(width > 0 && std::isfinite(width)))
    return Eigen::MatrixXd::Ones(count, count) - Eigen::MatrixXd::Identity(count, count);
  return (places.replicate(1, count).rowwise() - places.transpose()).cwiseAbs() / width;
}

class Kernel {
 public:
  Kernel(const Grid& grid, const std::vector<Eigen::MatrixXd>& distances,
         const Parameters& parameters)
      : grid_(&grid),
        own_(std::exp(2 * parameters[own_index])),
        shared_(std::exp(2 * parameters[shared_index])) {
    for (std::size_t knob = 0; knob < distances.size(); ++knob) {
      // Matérn's function of order 5/2.
      const Eigen::ArrayXXd far =
          distances[knob] * std::sqrt(5.0) / std::exp(parameters[first_length_index + knob]);
      correlations_.emplace_back((1 + far + far.square() / 3) * (-far).exp());
    }
  }

  /// Half of the shared effect is each knob's alone, and half is theirs together.
  double operator()(Setting one, Setting other) const {
    constexpr double unknown_level = 1;
    double sum = 0;
    double product = 1;
    for (std::size_t knob = 0; knob < correlations_.size(); ++knob) {
      const double correlation =
          correlations_[knob](static_cast<Eigen::Index>(grid_->index(one, knob)),
                              static_cast<Eigen::Index>(grid_->index(other, knob)));
      sum += correlation;
      product *= correlation;
    }
    return unknown_level +
           shared_ * (sum / static_cast<double>(correlations_.size()) + product) / 2 +
           (one == other ? own_ : 0);
  }

 private:
  const Grid* grid_;
  double own_;
  double shared_;
  std::vector<Eigen::MatrixXd> correlations_;
};

/// The runs of one setting enter by their mean, and by their spread around it.
struct Data {
  std::vector<Setting> settings;
  Eigen::VectorXd means;
  Eigen::VectorXd counts;
  double squares_within = 0;

  explicit Data(const Observations& observations)
      : means(observations.size()), counts(observations.size()) {
    for (const auto& [setting, values] : observations) {
      const double mean = means[std::ssize(settings)] = analysis::mean_of(values);
      counts[std::ssize(settings)] = static_cast<double>(values.size());
      settings.push_back(setting);
      for (const double value : values) squares_within += std::pow(value - mean, 2);
    }
    means.array() -= means.mean();
  }

  Eigen::LLT<Eigen::MatrixXd> factorised(const Kernel& kernel, double noise) const {
    Eigen::MatrixXd covariance = Eigen::MatrixXd::Zero(means.size(), means.size());
    for (Eigen::Index i = 0; i < means.size(); ++i) {
      for (Eigen::Index j = 0; j <= i; ++j) covariance(i, j) = kernel(settings[i], settings[j]);
      covariance(i, i) += noise * noise / counts[i];
    }
    return Eigen::LLT<Eigen::MatrixXd>(covariance);
  }

  /// The negative logarithm of the parameters' probability, but for a constant.
  double misfit(const Kernel& kernel, const Parameters& parameters) const {
    const double noise = std::exp(parameters[noise_index]);
    const Eigen::LLT<Eigen::MatrixXd> factors = factorised(kernel, noise);
    double sum =
        means.dot(factors.solve(means)) / 2 + factors.matrixLLT().diagonal().array().log().sum() +
        (counts.array() - 1).sum() * parameters[noise_index] + squares_within / (2 * noise * noise);
    for (std::size_t i = 0; i < parameters.size(); ++i)
      sum += std::pow((parameters[i] - std::log(prior_of(i).median)) / prior_of(i).width, 2) / 2;
    return sum;
  }
};

/// By a compass search, which is exact enough and needs no derivative.
Parameters most_probable(const Grid& grid, const std::vector<Eigen::MatrixXd>& distances,
                         const Data& data) {
  const double least = std::log(1e-3);
  Parameters best(first_length_index + distances.size());
  for (std::size_t i = 0; i < best.size(); ++i) best[i] = std::log(prior_of(i).median);
  double lowest = data.misfit(Kernel(grid, distances, best), best);
  const auto moves = [&](std::size_t i, double step) {
    Parameters tried = best;
    tried[i] += step;
    const double misfit =
        tried[i] < least ? lowest : data.misfit(Kernel(grid, distances, tried), tried);
    if (!(misfit < lowest)) return false;
    lowest = misfit;
    best = std::move(tried);
    return true;
  };
  for (const double step : {1.0, 1.0, 0.4}) {
    for (std::size_t i = best.size(); i-- > 0;) {
      const double signed_step = moves(i, step) ? step : -step;
      while (moves(i, signed_step)) continue;
    }
  }
  return best;
}

}  // namespace

struct ResponseModel::Posterior {
  std::function<double(Setting, Setting)> kernel;
  Eigen::VectorXd means;
  /// A column for each setting. The products of two give what the runs take from their covariance.
  Eigen::MatrixXd explained;
};

ResponseModel::ResponseModel(const Grid& grid, const Observations& observations) {
  std::vector<Eigen::MatrixXd> distances;
  for (const Knob& knob : grid.knobs()) distances.push_back(distances_of(knob));
  const Data data(observations);
  const Parameters parameters = most_probable(grid, distances, data);
  const Kernel kernel(grid, distances, parameters);
  const double noise = std::exp(parameters[noise_index]);
  const Eigen::LLT<Eigen::MatrixXd> factors = data.factorised(kernel, noise);
  Eigen::MatrixXd across(data.means.size(), grid.size());
  for (Eigen::Index setting = 0; setting < across.cols(); ++setting) {
    for (Eigen::Index i = 0; i < across.rows(); ++i)
      across(i, setting) = kernel(data.settings[i], setting);
  }
  posterior_ = std::make_unique<Posterior>(Posterior{
      kernel, across.transpose() * factors.solve(data.means), factors.matrixL().solve(across)});
}

ResponseModel::~ResponseModel() = default;

ResponseModel::Belief ResponseModel::difference(Setting setting, Setting reference) const {
  const auto& [kernel, means, explained] = *posterior_;
  const auto one = static_cast<Eigen::Index>(setting);
  const auto other = static_cast<Eigen::Index>(reference);
  const double variance = kernel(setting, setting) + kernel(reference, reference) -
                          2 * kernel(setting, reference) -
                          (explained.col(one) - explained.col(other)).squaredNorm();
  return {means[one] - means[other], std::sqrt(std::max(variance, 1e-12))};
}

}  // namespace jobwatt::run::tune
