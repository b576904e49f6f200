#include "sources/gpu/amd_cards.hpp"

#include <array>

#include <fmt/format.h>

#include "base/text.hpp"
#include "sources/common/sensor_file.hpp"

namespace jobwatt {
namespace {

/// The second die of an MI250 or MI250X shows zeros, as the first measures the whole card.
bool is_second_die(const AmdCard& card) {
  const std::string id = card.drm.text("device");
  const bool may_have_two = id.empty() || id == "0x7408" || id == "0x740c";
  return may_have_two && card.metrics.energy == 0 && card.metrics.watts == 0;
}

Device amd_meter(const AmdCard& card) {
  const bool is_mi300a = card.drm.text("device") == "0x74a0";
  const bool is_apu = is_mi300a || card.metrics.format > 1;
  return {.name = card.drm.name,
          .kind = is_apu ? DeviceKind::module : DeviceKind::gpu,
          .model = printable(card.drm.text("product_name")),
          .includes_dram = is_mi300a,
          // RAPL covers the same chip as a laptop's APU meter, and has a counter.
          .preference = card.metrics.format > 1 ? 20 : 50};
}

Gpu amd_gpu(const AmdCard& card) {
  const std::string id = card.drm.text("unique_id");
  return {.vendor = GpuVendor::amd,
          .device = card.meter.name,
          .uuid = id.empty() ? "" : fmt::format("GPU-{:0>16}", id),
          .pci_address = card.drm.pci_address,
          .model = card.meter.model};
}

/// The bus and slot of a compute node of the kernel. Partitions differ in the function after it.
std::optional<std::string> kfd_slot(const fs::path& node) {
  const std::string properties = read_file(node / "properties").value_or("");
  const auto location = keyed_number(properties, "location_id");
  if (!location || keyed_number(properties, "simd_count") <= 0) return std::nullopt;
  return fmt::format("{:04x}:{:02x}:{:02x}.", keyed_number(properties, "domain").value_or(0),
                     *location >> 8 & 0xFF, *location >> 3 & 0x1F);
}

}  // namespace

std::vector<AmdCard> find_amd_cards(const SourceContext& context) {
  std::vector<AmdCard> cards;
  for (DrmCard& drm : find_drm_cards(context)) {
    if (drm.vendor != amd_vendor) continue;
    std::array<char, 128> buffer;
    const auto bytes = SensorFile(drm.folder / "gpu_metrics").head(buffer);
    AmdCard card{.drm = std::move(drm), .metrics = parse_amd_metrics(bytes.value_or(""))};
    const bool shares_meter = is_second_die(card) && !cards.empty() && !is_second_die(cards.back());
    card.meter = shares_meter ? cards.back().meter : amd_meter(card);
    cards.push_back(std::move(card));
  }
  return cards;
}

std::vector<Gpu> rocm_gpus(const SourceContext& context, const std::vector<AmdCard>& cards) {
  std::vector<Gpu> gpus;
  const auto add_usable = [&](std::string_view slot) {
    for (const AmdCard& card : cards) {
      if (card.drm.pci_address.starts_with(slot) && may_render_on(context, card.drm.folder)) {
        gpus.push_back(amd_gpu(card));
      }
    }
  };
  const fs::path nodes = context.sysfs / "class/kfd/kfd/topology/nodes";
  for (const std::string& node : list_folder(nodes)) {
    if (const auto slot = kfd_slot(nodes / node)) add_usable(*slot);
  }
  // Without the compute driver, PCI order is all there is.
  if (gpus.empty()) add_usable("");
  return gpus;
}

}  // namespace jobwatt
