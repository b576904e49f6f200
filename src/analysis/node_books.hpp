#pragma once

#include <span>

#include "analysis/ledger.hpp"

namespace jobwatt {

/// All that is known of a recording once the whole of it has been entered.
struct NodeBooks {
  const Tracks& tracks;
  const Presence& presence;
  const Ledger& ledger;
  std::span<const Meter> meters;
  const Count& count;
};

}  // namespace jobwatt
