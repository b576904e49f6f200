#pragma once

#include "measure/sources/parsec/variables.hpp"
#include "run/launch/placement.hpp"

namespace jobwatt {

/// How the job of this stay exports PaRSEC's properties; empty without --parsec.
parsec::Export parsec_export(const Placement& placement, const Stay& stay);

}  // namespace jobwatt
