#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace jobwatt {

/// Calls `work` with each index below `count`, on all the cores that this process may use. If that
/// takes a while and standard error is a terminal, it shows a progress bar under `label`; an empty
/// label means none. The first exception stops the rest and is thrown again.
void for_each_in_parallel(std::size_t count, std::string_view label,
                          const std::function<void(std::size_t)>& work);

}  // namespace jobwatt
