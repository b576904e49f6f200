#include "formats/paraver/find_trace.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/host_list.hpp"
#include "base/text.hpp"

namespace jobwatt::formats::paraver {

fs::path find_trace(const fs::path& folder) {
  std::error_code absent;
  const fs::path place = fs::is_directory(folder / "trace", absent) ? folder / "trace" : folder;
  const std::vector<std::string> names = list_folder(place);
  std::vector<std::string> traces;
  for (const std::string& name : names) {
    const bool is_copy =
        name.ends_with(".gz") && std::ranges::count(names, fs::path(name).stem().native()) > 0;
    if ((name.ends_with(".prv") || name.ends_with(".prv.gz")) && !is_copy) traces.push_back(name);
  }
  for (const std::string& name : traces) {
    // That is the name which compss_gentrace gives.
    if (traces.size() == 1 || name.starts_with("trace.prv")) return place / name;
  }
  if (!traces.empty()) {
    throw Error(fmt::format("{} holds several traces: {}; name the one to merge", place.native(),
                            printable(name_a_few(traces))));
  }
  if (std::ranges::any_of(names, [](const auto& name) { return name.ends_with(".tar.gz"); })) {
    throw Error(fmt::format(
        R"({} holds only the nodes' archives; run "compss_gentrace" there to make the trace)",
        place.native()));
  }
  throw Error(fmt::format(
      R"({} holds no .prv or .prv.gz; with COMPSs, run the job with --tracing and then "compss_gentrace" in its log folder's trace/)",
      place.native()));
}

}  // namespace jobwatt::formats::paraver
