#include "analysis/attribution/attribution.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace jobwatt::analysis {
namespace {

constexpr std::size_t crowd_column =
    PowerFit::first_region_column + MeterAttribution::max_fitted_regions;
/// A region takes over another's column with this many times its energy, so that equals do not
/// swap.
constexpr double takeover_factor = 2;
/// With this much of an interval a region has it to itself.
constexpr double alone_part = 0.98;
/// A fitted energy is used only if its margin is within this part of it.
constexpr double max_margin = 0.25;
/// A meter is slow if it takes this many intervals for one reading. Above 1, for jitter.
constexpr double slowness = 1.25;

std::optional<NoFit> flaw_of(const MeterInterval& interval) {
  if (interval.estimated) return NoFit::estimate;
  if (interval.resolution_seconds > slowness * interval.seconds) return NoFit::slow_sensor;
  return std::nullopt;
}

}  // namespace

void MeterAttribution::choose_column(std::uint32_t region, const RegionTree& tree) {
  RegionColumn& own = columns_[region];
  if (own.column == PowerFit::unmarked_column) {
    own.column = PowerFit::first_region_column + holders_.size();
    if (own.column != crowd_column) holders_.push_back(region);
  }
  if (own.column != crowd_column || own.joules_by_time <= takeover_joules_) return;
  const auto joules_of = [&](std::uint32_t each) { return columns_[each].joules_by_time; };
  std::uint32_t& least = *std::ranges::min_element(holders_, {}, joules_of);
  takeover_joules_ = takeover_factor * joules_of(least);
  if (own.joules_by_time > takeover_joules_) take_over_column(least, region, tree);
}

/// The holder's past joins the crowd's. The newcomer's past cannot be taken out of that, and so
/// keeps its share by time.
void MeterAttribution::take_over_column(std::uint32_t& holder, std::uint32_t region,
                                        const RegionTree& tree) {
  const std::size_t column = std::exchange(columns_[holder].column, crowd_column);
  columns_[region].column = column;
  holder = region;
  fit_.move_column(column, crowd_column);
  for (std::size_t path = 0; path < accounts_.size(); ++path) {
    Account& account = accounts_[path];
    account.column = columns_[tree.region(path)].column;
    if (account.column == column) {
      account.fitted_seconds = account.marked_seconds = 0;
      account.exposure.clear();
    } else if (column < account.exposure.size()) {
      account.exposure.resize(crowd_column + 1);
      account.exposure[crowd_column] += std::exchange(account.exposure[column], 0);
    }
  }
}

void MeterAttribution::add_region_terms(
    Terms& row, const std::map<std::uint32_t, double>& region_seconds) const {
  double crowd_seconds = 0;
  for (const auto& [region, seconds] : region_seconds) {
    const std::size_t column = columns_[region].column;
    if (column == crowd_column) crowd_seconds += seconds;
    if (column != crowd_column) row.push_back({column, seconds});
  }
  if (crowd_seconds > 0) row.push_back({crowd_column, crowd_seconds});
}

void MeterAttribution::add(const MeterInterval& interval, const RegionTree& tree) {
  if (interval.seconds <= 0) return;
  double thread_seconds = 0;
  std::map<std::uint32_t, double> region_seconds;
  for (const PathTime& time : interval.times) {
    thread_seconds += time.seconds;
    region_seconds[tree.region(time.path)] += time.seconds;
  }
  const double marked =
      std::clamp(interval.marked_seconds, 0.0, std::min(interval.seconds, thread_seconds));
  const double marked_part = marked / interval.seconds;

  accounts_.resize(tree.paths());
  columns_.resize(tree.regions());
  // Every column is settled before any is used, since one region may take over another's.
  for (const auto& [region, seconds] : region_seconds) {
    columns_[region].joules_by_time += interval.joules * marked_part * seconds / thread_seconds;
    choose_column(region, tree);
  }
  Terms row{{PowerFit::unmarked_column, interval.seconds - marked},
            {PowerFit::marked_column, marked}};
  add_region_terms(row, region_seconds);

  std::uint32_t sole = 0;
  for (const auto& [region, seconds] : region_seconds) {
    if (marked_part * seconds >= alone_part * thread_seconds) sole = region;
  }
  sole_seconds_ = interval.seconds + (sole == sole_region_ ? sole_seconds_ : 0);
  sole_region_ = sole;

  const std::optional<NoFit> flaw = flaw_of(interval);
  const bool sound = !flaw && interval.missing_seconds < interval.seconds / 1000;
  if (sound) {
    fit_.add(row, interval.seconds, interval.joules, sole == 0 && 1 - marked_part < alone_part);
  }
  (flaw ? flawed_seconds_ : valid_seconds_) += marked;
  flaw_ = flaw.value_or(flaw_);

  const auto book = [&](Account& account, double seconds, double part) {
    account.seconds += seconds;
    account.joules_by_time += part * interval.joules;
    account.missing_seconds += part * interval.missing_seconds;
    if (!sound) return;
    account.fitted_seconds += seconds;
    account.exposure.resize(PowerFit::first_region_column + holders_.size() + 1);
    for (const Term& term : row) account.exposure[term.column] += part * term.value;
  };
  book(accounts_[0], interval.seconds - marked, 1 - marked_part);
  const bool resolved = sole_seconds_ * slowness >= interval.resolution_seconds;
  for (const PathTime& time : interval.times) {
    Account& account = accounts_[time.path];
    account.column = columns_[tree.region(time.path)].column;
    book(account, time.seconds, marked_part * time.seconds / thread_seconds);
    if (sound) account.marked_seconds += marked * time.seconds / thread_seconds;
    if (resolved && tree.region(time.path) == sole) account.alone_seconds += time.seconds;
  }
}

double MeterAttribution::Account::modelled_joules(const std::vector<double>& watts) const {
  if (fitted_seconds == 0) return 0;
  return watts[column] * fitted_seconds + watts[PowerFit::marked_column] * marked_seconds;
}

double MeterAttribution::Account::modelled_share_by_time(const std::vector<double>& watts) const {
  double joules = 0;
  for (std::size_t at = 0; at < std::min(exposure.size(), watts.size()); ++at) {
    joules += watts[at] * exposure[at];
  }
  return joules;
}

/// Decides which fitted powers to believe, and turns accounts into joules.
class MeterAttribution::FitResult {
 public:
  FitResult(const std::vector<Account>& accounts, const PowerFit::Outcome& outcome)
      : accounts_(accounts), obstacles_(crowd_column + 1, outcome.obstacle) {
    if (outcome.model) judge(*outcome.model);
  }

  bool uses_fit() const { return uses_fit_; }
  std::optional<NoFit> obstacle(std::size_t path) const {
    return obstacles_[accounts_[path].column];
  }
  /// By what part the fitted joules might be off since other regions were shared by time.
  double doubt() const { return doubt_; }

  /// By path. Those that are not fitted keep their share by time, and the sum stays the same.
  std::vector<double> joules(const std::vector<double>& watts) const {
    std::vector<double> result;
    double available = 0;
    double claimed = 0;
    for (const Account& account : accounts_) {
      const bool fitted = uses_fit() && believed_[account.column];
      result.push_back(fitted ? std::max(0.0, fitted_joules(account, watts))
                              : account.joules_by_time);
      if (!fitted) continue;
      available += account.joules_by_time;
      claimed += result.back();
    }
    for (std::size_t path = 0; path < accounts_.size(); ++path) {
      if (!uses_fit() || !believed_[accounts_[path].column]) continue;
      result[path] =
          claimed > 0 ? result[path] * available / claimed : accounts_[path].joules_by_time;
    }
    return result;
  }

 private:
  /// What the model gives it, and its share by time of what the model leaves unexplained.
  static double fitted_joules(const Account& account, const std::vector<double>& watts) {
    return account.modelled_joules(watts) + account.joules_by_time -
           account.modelled_share_by_time(watts);
  }

  struct GroupJoules {
    double by_time = 0;
    double fitted = 0;
    double margin = 0;
  };

  GroupJoules joules_of(const std::vector<std::size_t>& group, const PowerModel& model) const {
    GroupJoules sum;
    std::vector<double> replicates(model.replicates.size());
    for (const Account& account : accounts_) {
      if (std::ranges::find(group, account.column) == group.end()) continue;
      sum.by_time += account.joules_by_time;
      sum.fitted += fitted_joules(account, model.watts);
      for (std::size_t block = 0; block < replicates.size(); ++block) {
        replicates[block] += fitted_joules(account, model.replicates[block]);
      }
    }
    sum.margin = jackknife_margin(replicates);
    return sum;
  }

  void judge(const PowerModel& model) {
    int believed_groups = 0;
    double believed_joules = 0;
    double displaced_joules = 0;
    for (const std::vector<std::size_t>& group : model.groups) {
      const auto [by_time, fitted, margin] = joules_of(group, model);
      if (margin > max_margin * std::max(fitted, by_time)) {
        displaced_joules += fitted - by_time;
        if (group.size() == 1) obstacles_[group[0]] = NoFit::noise;
        continue;
      }
      ++believed_groups;
      believed_joules += fitted;
      for (const std::size_t column : group) believed_[column] = true;
      if (group.size() == 1) obstacles_[group[0]].reset();
    }
    if (believed_joules > 0) doubt_ = std::abs(displaced_joules) / believed_joules;
    // Set against unmarked time alone, a region that shares its intervals with unfitted ones would
    // come out with its share by time, and pass for fitted.
    const bool all_believed = std::ranges::all_of(accounts_, [&](const Account& account) {
      return account.column == PowerFit::unmarked_column || account.fitted_seconds == 0 ||
             believed_[account.column];
    });
    const bool counts_unmarked = all_believed || !believed_[PowerFit::unmarked_column];
    uses_fit_ = believed_groups >= (counts_unmarked ? 2 : 3);
    const bool is_noisy = std::ssize(model.groups) > believed_groups;
    if (!uses_fit_) {
      std::ranges::replace(obstacles_, std::optional<NoFit>(),
                           is_noisy ? NoFit::noise : NoFit::steady_mix);
    }
    obstacles_[crowd_column] = NoFit::crowded;
  }

  const std::vector<Account>& accounts_;
  std::vector<std::optional<NoFit>> obstacles_;
  std::vector<bool> believed_ = std::vector<bool>(crowd_column + 1);
  bool uses_fit_ = false;
  double doubt_ = 0;
};

MeterShares MeterAttribution::shares(const RegionTree& tree) const {
  const PowerFit::Outcome outcome =
      flawed_seconds_ > valid_seconds_ ? PowerFit::Outcome{.obstacle = flaw_} : fit_.solve();
  const FitResult fit_result(accounts_, outcome);
  const PowerModel model = fit_result.uses_fit() ? *outcome.model : PowerModel();
  const std::vector<double> joules = fit_result.joules(model.watts);
  std::vector<std::vector<double>> replicates;
  replicates.reserve(model.replicates.size());
  for (const auto& watts : model.replicates) replicates.push_back(fit_result.joules(watts));

  std::vector<double> seconds(tree.regions());
  std::vector<double> alone_seconds(tree.regions());
  for (std::size_t path = 0; path < accounts_.size(); ++path) {
    seconds[tree.region(path)] += accounts_[path].seconds;
    alone_seconds[tree.region(path)] += accounts_[path].alone_seconds;
  }

  MeterShares result{std::vector<RegionShare>(tree.regions()), model.idle_watts};
  std::vector own_replicates(tree.regions(), std::vector<double>(replicates.size()));
  std::vector inclusive_replicates = own_replicates;
  for (std::size_t path = 0; path < accounts_.size(); ++path) {
    const Account& account = accounts_[path];
    if (account.seconds == 0) continue;
    const std::uint32_t region = tree.region(path);
    Attribution method = fit_result.obstacle(path) ? Attribution::time_share : Attribution::fit;
    if (alone_seconds[region] >= seconds[region] * 2 / 3) method = Attribution::interval;

    const auto credit = [&](JouleShare& share, std::vector<double>& sums) {
      share.joules += joules[path];
      share.missing_seconds += account.missing_seconds;
      if (method != Attribution::fit) return;
      share.margin += fit_result.doubt() * joules[path];
      // The second term stands for the noise in the readings that the path was given.
      for (std::size_t block = 0; block < sums.size(); ++block) {
        sums[block] +=
            replicates[block][path] + account.modelled_share_by_time(model.replicates[block]);
      }
    };
    RegionShare& share = result.regions[region];
    credit(share.own, own_replicates[region]);
    share.idle_joules +=
        std::min(joules[path], model.idle_watts.value_or(0) * account.marked_seconds);
    if (method == Attribution::time_share) share.obstacle = fit_result.obstacle(path);
    for (const std::uint32_t open : tree.open_regions(path)) {
      credit(result.regions[open].inclusive, inclusive_replicates[open]);
      result.regions[open].joules_by[static_cast<std::size_t>(method)] += joules[path];
    }
  }
  for (std::size_t region = 0; region < tree.regions(); ++region) {
    result.regions[region].own.margin += jackknife_margin(own_replicates[region]);
    result.regions[region].inclusive.margin += jackknife_margin(inclusive_replicates[region]);
  }
  return result;
}

}  // namespace jobwatt::analysis
