#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.hpp"
#include "views/live/view_json.hpp"

namespace jobwatt::views::live {

/// Bytes of a recording, from a node that forwards it.
struct Delivery {
  std::string run;
  std::string recording;
  std::uint64_t offset = 0;
  std::string_view bytes;
  /// From where on the node wants the run's requests; anything beyond their end asks only for that.
  std::optional<std::uint64_t> requests_from;
};

/// Adds to the copy in `folder` what it lacks, unless that would leave a hole. Throws UsageError
/// for a name that no run or recording has, and Error.
Receipt accept_delivery(const fs::path& folder, const Delivery& delivery);

}  // namespace jobwatt::views::live
