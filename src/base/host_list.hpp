#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jobwatt {

/// Slurm's "n[01-03,7],login" as names. Empty if it is malformed or names over a million hosts.
std::vector<std::string> expand_host_list(std::string_view list);

/// "n1, n2, n3 and 5 more".
std::string name_a_few(const std::vector<std::string>& names, std::size_t most = 6);

}  // namespace jobwatt
