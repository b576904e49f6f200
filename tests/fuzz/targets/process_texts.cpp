#include <algorithm>

#include "base/error.hpp"
#include "fuzz/target.hpp"
#include "measure/profiler/address_space.hpp"
#include "measure/sources/job/program_name.hpp"

namespace jobwatt::fuzz {

/// What a profiled process says of itself. Its parts are "cmdline", "maps", "perf-map" and
/// "symbol".
void process_texts(std::string_view input) {
  using measure::profiler::AddressSpace;
  const std::vector<Part> parts = parts_of(input);
  if (parts.empty()) throw Error("it has no part");
  for (const auto& [name, body] : parts) {
    if (name == "maps") AddressSpace::from_proc_maps(body);
    if (name == "perf-map")
      require(AddressSpace().add_generated(body) <= body.size(), "it takes what there is");
    if (name == "symbol") measure::profiler::function_name(body);
    if (name != "cmdline") continue;
    std::string arguments(body);
    std::ranges::replace(arguments, '\n', '\0');
    require(measure::program_name("app", arguments).size() <= body.size() + 3,
            "a name comes from its words");
  }
}

}  // namespace jobwatt::fuzz
