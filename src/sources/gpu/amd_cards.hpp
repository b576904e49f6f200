#pragma once

#include <vector>

#include "sources/gpu/amd_metrics.hpp"
#include "sources/gpu/drm.hpp"

namespace jobwatt {

/// One PCI device of AMD's: a card, an APU, or one die of an MI250X.
struct AmdCard {
  DrmCard drm;
  AmdMetrics metrics;  ///< As at discovery.
  Device meter;        ///< Has another card's name if that one's meter covers this die.
};

std::vector<AmdCard> find_amd_cards(const SourceContext& context);

/// The GPUs that this process may use, as ROCm numbers them. A partitioned card is several.
std::vector<Gpu> rocm_gpus(const SourceContext& context, const std::vector<AmdCard>& cards);

}  // namespace jobwatt
