#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "measure/sources/source.hpp"

namespace jobwatt::measure {

inline constexpr std::string_view amd_vendor = "0x1002";
inline constexpr std::string_view intel_vendor = "0x8086";
/// Graphics inside an Intel CPU always have this address.
inline constexpr std::string_view intel_integrated_address = "0000:00:02.0";

/// A graphics device in /sys/class/drm.
struct DrmCard {
  std::string name;  ///< "card0"
  fs::path folder;   ///< Of its PCI device.
  std::string pci_address;
  std::string vendor;

  /// Empty if there is no such file.
  std::string text(std::string_view file) const;
};

/// Each device once, in PCI order.
std::vector<DrmCard> find_drm_cards(const SourceContext& context);

/// The address of the PCI device in `folder`; empty if it is none.
std::string pci_address_of(const fs::path& folder);

/// /sys shows every GPU, but a job's cgroup or container may bar it from the device in `folder`.
bool may_render_on(const SourceContext& context, const fs::path& folder);

/// The same for one node of /dev/dri, such as "renderD128".
bool may_open_drm_node(const SourceContext& context, const std::string& node);

}  // namespace jobwatt::measure
