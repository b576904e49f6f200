#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/paraver/trace_layout.hpp"

namespace jobwatt::formats::paraver {

/// A node as messages and --host-map call it: by its name or, if it has none, its number.
std::string name_of_node(const TraceLayout& layout, std::size_t index);

/// For each node of a trace, which of `hosts` it is; empty if none, or if several could be meant.
/// `host_map` is "TRACE=RUN,...". Throws UsageError if that names what is not there.
std::vector<std::string> match_hosts(const TraceLayout& layout,
                                     const std::vector<std::string>& hosts,
                                     std::string_view host_map);

}  // namespace jobwatt::formats::paraver
