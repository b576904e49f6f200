#pragma once

#include "base/files.hpp"
#include "views/report/report.hpp"

namespace jobwatt::compat::perun {

/// For live callbacks: follows a recording until standard input ends, and gives a line of JSON for
/// each sample after `since`, with every sensor's latest value by "HOST_SENSOR", in perun's units.
void feed_samples(const fs::path& recording, Instant since, const views::Output& out);

}  // namespace jobwatt::compat::perun
