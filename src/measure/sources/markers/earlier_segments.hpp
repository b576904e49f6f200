#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "markers/shm/listener.hpp"

namespace jobwatt::measure {

/// The memory of the Python processes below `root` that marked before `execution` began, as if each
/// had just sent it. A worker would send it only at its next marker, and lose those that it made
/// until the sampler had looked.
std::vector<markers::MarkerMessage> earlier_segments(pid_t root, const std::string& execution);

}  // namespace jobwatt::measure
