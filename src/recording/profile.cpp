#include "recording/profile.hpp"

#include <algorithm>

#include "recording/field_codec.hpp"

namespace jobwatt::recording {
namespace {

bool is_consistent(const Profile& profile) {
  return profile.kind <= ProfileKind::stacks && profile.unit > 0s && profile.unit <= 1min &&
         std::ranges::all_of(profile.functions,
                             [](const auto& entry) { return entry.first <= max_functions; }) &&
         std::ranges::all_of(profile.stacks,
                             [](const auto& entry) {
                               return entry.first <= max_stacks &&
                                      entry.second.parent < entry.first;
                             }) &&
         std::ranges::all_of(profile.ticks,
                             [](const ProfileTick& tick) { return tick.begin <= tick.end; });
}

}  // namespace

std::string encode_profile(const Profile& profile) {
  FieldEncoder encoder;
  encoder.put(profile);
  return std::move(encoder.bytes);
}

std::optional<Profile> decode_profile(std::string_view payload) {
  FieldDecoder decoder(payload);
  Profile profile;
  decoder.take(profile);
  if (decoder.failed() || !is_consistent(profile)) return std::nullopt;
  return profile;
}

}  // namespace jobwatt::recording
