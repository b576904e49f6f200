#pragma once

#include <string_view>

#include "markers/shm/segment_reader.hpp"
#include "recording/marks.hpp"

namespace jobwatt::measure {

recording::MarkProblem describe_problem(const markers::ProblemReading& reading);

/// `why` completes "the markers of a process did not arrive: ".
recording::MarkProblem markers_lost(std::string_view why);

/// For a process whose markers are read again after its sampler died.
recording::MarkProblem markers_interrupted();

}  // namespace jobwatt::measure
