#pragma once

#include <sys/types.h>

#include <memory>

#include "base/descriptor.hpp"
#include "measure/sources/source.hpp"
#include "site/hooks/site.hpp"

// The site's sampler: one jw-publisher for the node, however many jobs it has, so that nobody can
// shift or refine the times of its readings. sources/energy/site_feed.hpp says what it publishes.

namespace jobwatt::site {

/// While the result is open, this user gets the readings. It starts the publisher if there is none,
/// and that ends with its last lease. Throws Error.
Descriptor lease_readings(const Site& site, uid_t user);

/// The counters that only root may read. Null if the node has none.
std::unique_ptr<measure::Source> find_published_source(const Settings& settings);

}  // namespace jobwatt::site
