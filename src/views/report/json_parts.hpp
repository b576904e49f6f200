#pragma once

#include "analysis/energy.hpp"
#include "base/json.hpp"

namespace jobwatt {

Json energy_json(const Energy& energy);
Json split_json(const Split& split);
/// What stands under "job_share" beside the hardware's "energy". More keys can be added.
Object job_share_json(const Energy& share, double seconds);

}  // namespace jobwatt
