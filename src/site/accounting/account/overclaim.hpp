#pragma once

#include <span>
#include <vector>

#include "site/accounting/spool/node_claim.hpp"

namespace jobwatt::site {

/// Each job works out its share alone, so jobs on one node can claim the same energy: each of
/// several idle ones is given the whole node, and each that may use a GPU is given all of it.
/// Returns the joules that each has to give up so that none is billed twice. They are 0 for claims
/// that fit together, and the order of the claims makes no difference.
std::vector<double> excess_joules(std::span<const NodeClaim> claims_to_one_node);

}  // namespace jobwatt::site
