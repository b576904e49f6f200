#pragma once

#include <optional>
#include <string>
#include <string_view>

// What can be told from a CPU's name.

namespace jobwatt::analysis {

enum class CpuClass {
  server,  ///< EPYC, Threadripper, and Xeon since Ice Lake. They idle at a high power.
  older_server,
  client,  ///< Laptops and desktops, and the Xeons that are made from theirs.
  other,   ///< Arm, and names that say nothing.
};

std::string_view to_string(CpuClass kind);

/// The family and the model's numbers, however the name is spelled: "xeon e5 2620 v3". It is empty
/// if the name lacks either.
std::string cpu_key(std::string_view name);

/// By their keys or, where they have none, by their letters.
bool is_same_cpu(std::string_view one, std::string_view other);

CpuClass cpu_class(std::string_view name);

/// Of "EPYC 7763 64-Core Processor".
std::optional<int> cores_in_name(std::string_view name);

/// The thermal design power of one socket, if the table has the model.
std::optional<double> listed_tdp(std::string_view name);

/// For a model that it lacks. `cores` are one socket's; without them only a laptop's is known.
std::optional<double> typical_tdp(std::string_view name, std::optional<int> cores);

}  // namespace jobwatt::analysis
