#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobwatt::measure {

/// The value that a command line gives a variable, as it is written there: after env, in a line of
/// shell or Python, or in a launcher's option. It is a guess, and good only for a hint.
std::optional<std::string> value_set_by(const std::vector<std::string>& command,
                                        std::string_view variable);

}  // namespace jobwatt::measure
