#include "measure/sources/gpu/amd_cards.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include <fmt/format.h>

#include "base/text.hpp"
#include "measure/sources/common/sensor_file.hpp"
#include "measure/sources/gpu/gpu_sleep.hpp"

namespace jobwatt::measure {
namespace {

struct MetricsOffsets {
  std::size_t power;
  std::size_t busy;
  std::size_t energy;
};

/// Of versions 1.0 to 1.8.
constexpr std::array<MetricsOffsets, 9> metrics_offsets{{{34, 28, 36},
                                                         {22, 16, 24},
                                                         {22, 16, 24},
                                                         {22, 16, 24},
                                                         {10, 12, 24},
                                                         {10, 12, 88},
                                                         {10, 12, 16},
                                                         {10, 12, 24},
                                                         {10, 12, 24}}};

/// Little-endian. The driver fills what the GPU does not report with ones.
std::optional<std::int64_t> metrics_field(std::string_view bytes, std::size_t offset,
                                          std::size_t width) {
  if (bytes.size() < offset + width) return std::nullopt;
  const std::string_view field = bytes.substr(offset, width);
  if (field.find_first_not_of('\xFF') == std::string_view::npos) return std::nullopt;
  std::uint64_t value = 0;
  for (std::size_t i = width; i-- > 0;) value = value << 8 | static_cast<unsigned char>(field[i]);
  return static_cast<std::int64_t>(value);
}

/// The second die of an MI250 or MI250X shows zeros, as the first measures the whole card.
bool is_second_die(const AmdCard& card) {
  const std::string id = card.drm.text("device");
  const bool may_have_two = id.empty() || id == "0x7408" || id == "0x740c";
  if (!may_have_two) return false;
  if (card.is_asleep) return amd_power_files(card.drm).empty();
  return card.metrics.energy == 0 && card.metrics.watts == 0;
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

/// A GPU of the kernel's compute driver: a card, a die or a partition.
struct KfdNode {
  std::string slot;         ///< "0000:05:00."; partitions differ in the function after it.
  std::string render_node;  ///< Each partition has its own. Empty if the kernel does not say.
  std::string uuid;         ///< Empty if it has none.
};

/// The kernel refuses the properties of a node that a device cgroup bars.
std::optional<KfdNode> read_kfd_node(const fs::path& folder) {
  const std::string properties = read_file(folder / "properties").value_or("");
  const auto location = keyed_number(properties, "location_id");
  if (!location || keyed_number(properties, "simd_count") <= 0) return std::nullopt;
  KfdNode node{.slot = fmt::format("{:04x}:{:02x}:{:02x}.",
                                   keyed_number(properties, "domain").value_or(0),
                                   *location >> 8 & 0xFF, *location >> 3 & 0x1F)};
  if (const auto minor = keyed_number(properties, "drm_render_minor"); minor > 0) {
    node.render_node = fmt::format("renderD{}", *minor);
  }
  const auto id = parse_integer<std::uint64_t>(keyed_line(properties, "unique_id"), 10);
  if (id > 0U) node.uuid = fmt::format("GPU-{:016x}", *id);
  return node;
}

}  // namespace

AmdMetrics parse_amd_metrics(std::string_view bytes) {
  if (bytes.size() < 4) return {};
  const int format = static_cast<unsigned char>(bytes[2]);
  const std::size_t revision = static_cast<unsigned char>(bytes[3]);
  if (format != 1 || revision >= metrics_offsets.size()) return {.format = format};
  const MetricsOffsets& at = metrics_offsets[revision];
  const bool narrow = revision == 0;
  return {.format = format,
          .energy = metrics_field(bytes, at.energy, narrow ? 4 : 8),
          .watts = metrics_field(bytes, at.power, 2),
          .busy_percent = metrics_field(bytes, at.busy, 2),
          .energy_range = narrow ? std::int64_t{1} << 32 : 0};
}

std::vector<fs::path> amd_power_files(const DrmCard& card) {
  std::vector<fs::path> files;
  for (const std::string& hwmon : list_folder(card.folder / "hwmon")) {
    for (const char* name : {"power1_average", "power1_input"}) {
      fs::path file = card.folder / "hwmon" / hwmon / name;
      if (is_present(file)) files.push_back(std::move(file));
    }
  }
  return files;
}

std::vector<AmdCard> find_amd_cards(const SourceContext& context) {
  std::vector<AmdCard> cards;
  for (DrmCard& drm : find_drm_cards(context)) {
    if (drm.vendor != amd_vendor) continue;
    AmdCard card{.drm = std::move(drm)};
    card.is_asleep = GpuSleep(card.drm.folder).is_asleep();
    if (!card.is_asleep) {
      std::array<char, 128> buffer;
      const auto bytes = SensorFile(card.drm.folder / "gpu_metrics").head(buffer);
      card.metrics = parse_amd_metrics(bytes.value_or(""));
    }
    const bool shares_meter = is_second_die(card) && !cards.empty() && !is_second_die(cards.back());
    card.meter = shares_meter ? cards.back().meter : amd_meter(card);
    cards.push_back(std::move(card));
  }
  return cards;
}

std::vector<Gpu> rocm_gpus(const SourceContext& context, const std::vector<AmdCard>& cards) {
  std::vector<Gpu> gpus;
  const auto add_usable = [&](const KfdNode& node) {
    for (const AmdCard& card : cards) {
      if (!card.drm.pci_address.starts_with(node.slot)) continue;
      const bool is_usable = node.render_node.empty()
                                 ? may_render_on(context, card.drm.folder)
                                 : may_open_drm_node(context, node.render_node);
      if (!is_usable) continue;
      Gpu& gpu = gpus.emplace_back(amd_gpu(card));
      if (!node.uuid.empty() && node.uuid != gpu.uuid) gpu.instance_uuids = {node.uuid};
    }
  };
  const fs::path nodes = context.sysfs / "class/kfd/kfd/topology/nodes";
  for (const std::string& name : list_folder(nodes)) {
    if (const auto node = read_kfd_node(nodes / name)) add_usable(*node);
  }
  // Without the compute driver, PCI order is all there is.
  if (gpus.empty()) add_usable({});
  return gpus;
}

}  // namespace jobwatt::measure
