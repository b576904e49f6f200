#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/environment.hpp"
#include "settings/settings.hpp"

namespace jobwatt {

struct LenientSettings {
  Settings settings;
  std::vector<std::string> problems;  ///< What was left out, and why.
};

/// Settings from the value of a scheduler's flag: "period=1s,no-estimate" or "--period 1s --quiet".
/// By then the job has waited in a queue, so nothing here refuses it. `check` throws UsageError for
/// settings that cannot be used.
LenientSettings load_settings_leniently(std::string_view options, const Environment& environment,
                                        void (*check)(const Settings&));

}  // namespace jobwatt
