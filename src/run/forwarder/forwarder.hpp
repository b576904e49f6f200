#pragma once

#include <string>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "settings/settings.hpp"

namespace jobwatt::run {

/// Sends the server of `settings.live` what it lacks of a run. Returns what it did, for the user.
/// Throws Error.
std::string forward_run(const fs::path& run, const Settings& settings,
                        const Environment& environment);

/// The main function of jw-forward, which a sampler starts. It forwards the recording as it grows,
/// for as long as the sampler is at the other end of standard input, and then until the server has
/// it all.
void forward_for_sampler(const fs::path& recording, const Settings& settings,
                         const Environment& environment);

}  // namespace jobwatt::run
