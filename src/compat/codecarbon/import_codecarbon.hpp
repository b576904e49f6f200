#pragma once

#include "formats/common/importing.hpp"

namespace jobwatt::compat::codecarbon {

/// Makes a run of each run_id in CodeCarbon's emissions.csv, and regions of its tasks.
formats::Importer importer();

}  // namespace jobwatt::compat::codecarbon
