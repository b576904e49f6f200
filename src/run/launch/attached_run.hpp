#pragma once

#include <sys/types.h>

#include "settings/settings.hpp"

namespace jobwatt::run {

/// `jobwatt run --pid`: measures a running process and its descendants until that process ends, or
/// a signal asks this one to end. The process gets no signal. Throws only before measuring.
void measure_process(Settings settings, pid_t pid);

}  // namespace jobwatt::run
