#pragma once

#include <string_view>

#include "markers/shm/segment_reader.hpp"
#include "recording/marks.hpp"

namespace jobwatt {

MarkProblem describe_problem(const channel::ProblemReading& reading);

/// `why` completes "the markers of a process did not arrive: ".
MarkProblem markers_lost(std::string_view why);

/// For a process whose markers are read again after its sampler died.
MarkProblem markers_interrupted();

}  // namespace jobwatt
