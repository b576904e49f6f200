#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "recording/events.hpp"
#include "recording/header.hpp"

namespace jobwatt::recording {

/// Raised only by a change that older readers would misread; they skip what is merely new.
inline constexpr int recording_format = 1;

std::string encode_description(const Description& description);
std::string encode_events(std::span<const Event> events);

/// Nothing if malformed. Throws Error if the format is newer than this jobwatt.
std::optional<Description> decode_description(std::string_view payload);
/// Nothing if malformed. Events of an unknown type are left out.
std::optional<std::vector<Event>> decode_events(std::string_view payload);

}  // namespace jobwatt::recording
