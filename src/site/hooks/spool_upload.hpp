#pragma once

#include "site/hooks/job.hpp"
#include "site/hooks/site.hpp"

// How a node's files get to the gather folder: root opens them, and the gather user writes the
// copies.

namespace jobwatt::site {

/// Delivers every job that has ended on this node, writes the users' records that have come back,
/// and trims the spool. False if a job is still waiting for either.
bool sweep_node(const Site& site);

/// The same until nothing is waiting, or for ten minutes. One process on a node does so.
void keep_sweeping_node(const Site& site);

/// Moves aside the folder of a finished job that had the same key, as after a reset of job ids.
/// An attempt after the first gets its folder now, which shows that it has begun.
void announce_attempt(const Site& site, const SiteJob& job);

/// Whether such an attempt has had a prolog, here or on another node.
bool has_begun(const Site& site, const SiteJob& job);

}  // namespace jobwatt::site
