#pragma once

#include "measure/sources/parsec/variables.hpp"
#include "run/launch/run_membership.hpp"

namespace jobwatt {

/// How the job of this execution exports PaRSEC's properties; empty without --parsec.
parsec::Export parsec_export(const RunMembership& membership, const Execution& execution);

}  // namespace jobwatt
