#include "site/accounting/spool/node_claim.hpp"

#include <algorithm>
#include <cmath>

namespace jobwatt::site {
namespace {

/// Every job keeps these numbers for each node, and more digits would double their room.
double to_millionths(double value) { return std::round(value * 1e6) / 1e6; }

/// Divides joules among the slices by `weight`, or by their time where nothing has any.
std::vector<double> spread_over(const std::vector<analysis::ShareSlice>& slices, double joules,
                                double (*weight)(const analysis::ShareSlice&)) {
  double all_weight = 0;
  double all_s = 0;
  for (const analysis::ShareSlice& slice : slices) {
    all_weight += weight(slice);
    all_s += slice.span.seconds();
  }
  std::vector<double> parts;
  parts.reserve(slices.size());
  for (const analysis::ShareSlice& slice : slices) {
    const double part = all_weight > 0 ? weight(slice) / all_weight : slice.span.seconds() / all_s;
    parts.push_back(to_millionths(joules * part));
  }
  return parts;
}

}  // namespace

NodeClaim NodeClaim::of(const analysis::NodeSummary& node) {
  NodeClaim claim{.boot_id = node.header.node.boot_id};
  if (!node.anchor || node.share.joules <= 0) return claim;

  double gpu_joules = 0;
  for (const analysis::DeviceSummary& gpu : node.devices) {
    if (gpu.share_whole <= 0 || gpu.energy.joules <= 0) continue;
    claim.gpus[gpu.device.name] += gpu.energy.joules;
    gpu_joules += gpu.energy.joules;
  }
  for (auto& [name, fraction] : claim.gpus) fraction /= gpu_joules;
  gpu_joules = std::min(gpu_joules, node.share.joules);

  const std::vector<analysis::ShareSlice> slices =
      analysis::ShareHistory::of(node.share_history).slices();
  const std::vector<double> of_gpus = spread_over(
      slices, gpu_joules, [](const analysis::ShareSlice& slice) { return slice.gpu_joules; });
  const std::vector<double> of_rest = spread_over(
      slices, node.share.joules - gpu_joules,
      [](const analysis::ShareSlice& slice) { return slice.part * slice.shared_joules; });
  const Nanos shift = claim.boot_id.empty() ? node.anchor->wall.time_since_epoch() -
                                                  node.anchor->time.time_since_epoch()
                                            : 0s;
  const auto seconds = [&](Instant time) {
    return to_millionths(to_seconds(time.time_since_epoch() + shift));
  };
  for (std::size_t i = 0; i < slices.size(); ++i) {
    const analysis::ShareSlice& slice = slices[i];
    const Claim shared{seconds(slice.span.begin), seconds(slice.span.end),
                       to_millionths(slice.part), to_millionths(slice.least_part), of_rest[i]};
    if (shared.seconds() > 0) claim.slices.push_back({shared, of_gpus[i]});
  }
  return claim;
}

}  // namespace jobwatt::site
