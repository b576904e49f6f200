#pragma once

#include "base/clock.hpp"
#include "base/files.hpp"

// What the site's sampler publishes on its packet socket. Nothing travels the other way.
//
// The first packet is a description, as in a recording, with series numbered from 0. Each later one
// is text: the time on CLOCK_BOOTTIME in nanoseconds, then each series' raw value, or "-".
// A user without a job on the node gets no packet.

namespace jobwatt::measure::site_feed {

inline constexpr Nanos period = 100ms;

inline fs::path socket_in(const fs::path& site_dir) { return site_dir / "readings"; }

}  // namespace jobwatt::measure::site_feed
