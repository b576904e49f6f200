#pragma once

#include <span>
#include <string>
#include <string_view>

#include "compat/perun/files/tree.hpp"
#include "recording/series.hpp"

// What perun calls jobwatt's series, and the other way round.

namespace jobwatt::compat::perun {

/// The source of the devices of an imported run, which keep perun's names.
inline constexpr const char* imported_source = "perun";

struct SensorName {
  std::string id;       ///< "cpu_0_package-0"
  std::string backend;  ///< "powercap_rapl"
  std::string group;    ///< The device type: "cpu", "ram", "gpu", "disk", "net" or "other".
};

/// A source that perun lacks is a back end of its own name.
std::string backend_of(std::string_view source);

SensorName meter_name(const recording::Device& device);

/// A series that is no meter, and that perun knows.
struct Resource {
  std::string_view id;      ///< For a GPU, what follows the GPU's name.
  std::string_view source;  ///< Empty for a GPU.
  std::string_view quantity;
  std::string_view group;
  std::string_view unit;    ///< perun's.
  std::string_view metric;  ///< Empty if perun makes none of it.

  bool is_of_gpu() const { return source.empty(); }
  bool is_traffic() const { return group == "disk" || group == "net"; }
  NumberFormat format() const;
  SensorName name(const recording::Series& series) const;
};

std::span<const Resource> resources();
/// Null if perun has no such sensor.
const Resource* resource_of(const recording::Series& series);

}  // namespace jobwatt::compat::perun
