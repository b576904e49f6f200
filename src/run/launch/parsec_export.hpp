#pragma once

#include "measure/sources/parsec/variables.hpp"
#include "run/launch/run_membership.hpp"

namespace jobwatt::run {

/// How the job of this execution exports PaRSEC's properties; empty without --parsec.
measure::parsec::Export parsec_export(const RunMembership& membership,
                                      const recording::Execution& execution);

}  // namespace jobwatt::run
