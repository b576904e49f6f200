#pragma once

#include <optional>
#include <string>

#include "base/clock.hpp"
#include "settings/settings.hpp"

// How site mode gets a job into the account. This layer links no database library: a job is saved
// in the folder `acct-spool`, and "jobwatt acct flush" moves it into `database`.

namespace jobwatt::site {

/// Moves what is in the spool into the database, which it makes if need be; so it also shows
/// whether the account works. Returns what went wrong, in which case the records wait for the next
/// call.
std::optional<std::string> flush_spool_within(Nanos limit, const Settings& settings) noexcept;

}  // namespace jobwatt::site
