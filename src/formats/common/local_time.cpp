#include "formats/common/local_time.hpp"

#include <ctime>

namespace jobwatt::formats {

Nanos local_offset_at(WallTime time) {
  const std::time_t seconds =
      std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::tm local{};
  ::localtime_r(&seconds, &local);
  return local.tm_gmtoff * 1s;
}

WallTime from_local_time(WallTime digits) {
  return digits - local_offset_at(digits - local_offset_at(digits));
}

}  // namespace jobwatt::formats
