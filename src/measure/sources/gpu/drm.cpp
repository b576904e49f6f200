#include "measure/sources/gpu/drm.hpp"

#include <unistd.h>

#include <algorithm>

#include "measure/sources/common/sensor_file.hpp"

namespace jobwatt::measure {

std::string DrmCard::text(std::string_view file) const {
  return read_trimmed(folder / file).value_or("");
}

std::vector<DrmCard> find_drm_cards(const SourceContext& context) {
  const fs::path root = context.sysfs / "class/drm";
  std::vector<DrmCard> cards;
  for (const std::string& name : list_folder(root)) {
    if (!number_between(name, "card")) continue;
    DrmCard card{.name = name, .folder = resolved(root / name / "device")};
    if (std::ranges::count(cards, card.folder, &DrmCard::folder) > 0) continue;
    card.pci_address = pci_address_of(card.folder);
    card.vendor = card.text("vendor");
    if (card.vendor.empty() && is_present(card.folder / "gpu_metrics")) card.vendor = amd_vendor;
    // An entry without a vendor, such as a further partition of an MI300, is not a PCI device.
    if (!card.vendor.empty()) cards.push_back(std::move(card));
  }
  std::ranges::sort(cards, [](const DrmCard& left, const DrmCard& right) {
    if (left.pci_address != right.pci_address) return left.pci_address < right.pci_address;
    return naturally_before(left.name, right.name);
  });
  return cards;
}

std::string pci_address_of(const fs::path& folder) {
  const std::string name = resolved(folder).filename();
  return std::ranges::count(name, ':') == 2 ? name : "";
}

bool may_render_on(const SourceContext& context, const fs::path& folder) {
  for (const std::string& node : list_folder(folder / "drm")) {
    if (node.starts_with("renderD")) return may_open_drm_node(context, node);
  }
  return true;
}

bool may_open_drm_node(const SourceContext& context, const std::string& node) {
  // Unlike an open, this does not wake the GPU, and it heeds the device cgroup too.
  return ::access((context.devfs / "dri" / node).c_str(), R_OK | W_OK) == 0;
}

}  // namespace jobwatt::measure
