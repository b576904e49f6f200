#pragma once

#include <optional>
#include <string>

#include "measure/sources/markers/kept_segments.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt {

/// It is no sensor, so it is not among `source_types` and no filter turns it off.
inline constexpr SourceType marker_source_type{"markers", "The job's regions and counters",
                                               Pace::energy, false, nullptr};

using FindRank = std::optional<int> (*)(const Environment&);

/// `counters` is the setting of that name. `find_rank` may be null.
Discovery listen_for_markers(const std::string& address, const std::string& counters,
                             FindRank find_rank, const SegmentSink& keep_segment);

/// A path in `socket_dir` if that can be one, or else "@NAME".
std::string marker_address(const std::string& name, const fs::path& socket_dir);

/// What a job needs in its environment, so that it also reaches the inside of a container.
Environment marker_variables(const std::string& execution, const std::string& address);

/// For "jobwatt mark". Outside a run, or if the sampler is gone, it does nothing.
void send_shell_mark(const Environment& environment, bool begins, const std::string& region);

}  // namespace jobwatt
