#include "site/accounting/account/overclaim.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <queue>

namespace jobwatt::site {
namespace {

/// A job's part is a mean over a second, within which its work may lie anywhere.
constexpr double part_resolution_s = 1;
/// Parts are stored to a millionth, and a node may have hundreds of jobs.
constexpr double rounded_load = 1.0001;

/// The seconds of the whole hardware that a claim needs within a window, however its own work is
/// spread over its time.
double certain_seconds(const Claim& claim, const Claim& window) {
  const double inside =
      std::min(claim.end_s, window.end_s) - std::max(claim.begin_s, window.begin_s);
  const double outside = claim.seconds() - inside;
  return std::max({0.0, claim.part * claim.seconds() - outside,
                   claim.least_part * (inside - part_resolution_s)});
}

/// The fractions of their joules that claims give up at some moment.
struct Reduction {
  double of_whole = 0;
  double of_partial = 0;
};

/// The claims to one piece of hardware. Those to all of it divide it equally while they overlap,
/// and give way to those that rest on CPU time. The latter say only how much was used in their
/// time, and not when, so they are judged over the longest of them that holds a moment.
class Contention {
 public:
  explicit Contention(std::span<const Claim> claims) {
    for (const Claim& claim : claims) {
      edges_.insert(edges_.end(), {claim.begin_s, claim.end_s});
      if (!claim.is_whole()) partial_.push_back(claim);
    }
    std::ranges::sort(edges_);
    edges_.erase(std::ranges::unique(edges_).begin(), edges_.end());
    std::ranges::sort(partial_, {}, &Claim::begin_s);
    add_up_claims(claims);
    add_up_reductions();
  }

  double excess_of(const Claim& claim) const {
    const double lost_s = within(claim, claim.is_whole() ? whole_lost_s_ : partial_lost_s_);
    return claim.joules * std::min(lost_s / claim.seconds(), 1.0);
  }

 private:
  using RunningTotal = std::vector<double>;  ///< Up to each edge.

  std::size_t edge_at(double time) const {
    return std::ranges::lower_bound(edges_, time) - edges_.begin();
  }

  double within(const Claim& window, const RunningTotal& total) const {
    return total[edge_at(window.end_s)] - total[edge_at(window.begin_s)];
  }

  void advance(RunningTotal& total, std::size_t edge, double rate) const {
    total.push_back(total.back() + rate * (edges_[edge + 1] - edges_[edge]));
  }

  void add_up_claims(std::span<const Claim> claims) {
    whole_counts_.resize(edges_.size());
    std::vector<double> parts(edges_.size());
    for (const Claim& claim : claims) {
      std::vector<double>& changes = claim.is_whole() ? whole_counts_ : parts;
      const double amount = claim.is_whole() ? 1 : claim.part;
      changes[edge_at(claim.begin_s)] += amount;
      changes[edge_at(claim.end_s)] -= amount;
    }
    std::partial_sum(whole_counts_.begin(), whole_counts_.end(), whole_counts_.begin());
    std::partial_sum(parts.begin(), parts.end(), parts.begin());
    for (std::size_t edge = 0; edge + 1 < edges_.size(); ++edge) {
      advance(whole_s_, edge, std::min(whole_counts_[edge], 1.0));
      advance(partial_s_, edge, parts[edge]);
    }
  }

  Reduction reduction_in(const Claim& window) const {
    const double room_s = window.seconds();
    const double whole_s = within(window, whole_s_);
    const double partial_s = within(window, partial_s_);
    if (whole_s + partial_s <= room_s * rounded_load) return {};
    double certain_s = whole_s;
    for (const Claim& claim : partial_) certain_s += certain_seconds(claim, window);
    if (certain_s <= room_s * rounded_load) return {};
    if (partial_s >= room_s) return {.of_whole = 1, .of_partial = 1 - room_s / partial_s};
    return {.of_whole = 1 - (room_s - partial_s) / whole_s};
  }

  void add_up_reductions() {
    const auto is_shorter = [](const Claim* one, const Claim* other) {
      return std::pair(one->seconds(), one->begin_s) < std::pair(other->seconds(), other->begin_s);
    };
    std::priority_queue<const Claim*, std::vector<const Claim*>, decltype(is_shorter)> open;
    auto next = partial_.begin();
    const Claim* judged = nullptr;
    Reduction reduction;
    for (std::size_t edge = 0; edge + 1 < edges_.size(); ++edge) {
      for (; next != partial_.end() && next->begin_s <= edges_[edge]; ++next) open.push(&*next);
      while (!open.empty() && open.top()->end_s <= edges_[edge]) open.pop();
      const Claim* longest = open.empty() ? nullptr : open.top();
      if (longest != judged) reduction = longest ? reduction_in(*longest) : Reduction{};
      judged = longest;
      advance(whole_lost_s_, edge,
              1 - (1 - reduction.of_whole) / std::max(whole_counts_[edge], 1.0));
      advance(partial_lost_s_, edge, reduction.of_partial);
    }
  }

  std::vector<double> edges_;
  std::vector<Claim> partial_;
  std::vector<double> whole_counts_;  ///< From each edge to the next.
  RunningTotal whole_s_{0};
  RunningTotal partial_s_{0};
  RunningTotal whole_lost_s_{0};
  RunningTotal partial_lost_s_{0};
};

struct HardwareClaims {
  std::vector<Claim> claims;
  std::vector<std::size_t> owners;

  void add(const Claim& claim, std::size_t owner) {
    if (claim.part <= 0 || claim.seconds() <= 0) return;
    claims.push_back(claim);
    owners.push_back(owner);
  }
};

}  // namespace

std::vector<double> excess_joules(std::span<const NodeClaim> claims_to_one_node) {
  std::map<std::string, HardwareClaims> by_gpu;  // the rest of the node has no name
  for (std::size_t owner = 0; owner < claims_to_one_node.size(); ++owner) {
    const NodeClaim& claim = claims_to_one_node[owner];
    for (const auto& [shared, gpu_joules] : claim.slices) {
      by_gpu[""].add(shared, owner);
      for (const auto& [gpu, fraction] : claim.gpus) {
        by_gpu[gpu].add({shared.begin_s, shared.end_s, 1, 1, gpu_joules * fraction}, owner);
      }
    }
  }
  std::vector<double> excess(claims_to_one_node.size());
  for (const auto& [gpu, hardware] : by_gpu) {
    const Contention contention(hardware.claims);
    for (std::size_t i = 0; i < hardware.claims.size(); ++i) {
      excess[hardware.owners[i]] += contention.excess_of(hardware.claims[i]);
    }
  }
  return excess;
}

}  // namespace jobwatt::site
