#pragma once

#include "base/clock.hpp"

namespace jobwatt::formats {

/// How far this process's time zone is ahead of UTC at that moment.
Nanos local_offset_at(WallTime time);

/// The moment at which the local clock showed these digits.
WallTime from_local_time(WallTime digits);

}  // namespace jobwatt::formats
