#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"

// Where the job's CPU time went: by program, or by call stack. The fields of these structs, in
// their order, are the layout of a profile frame, so new ones can only go at the end of `Profile`.

namespace jobwatt::recording {

struct Function {
  std::string name;
  std::string library;  ///< A file's name. Empty for a program, and for the names below.
  auto operator<=>(const Function&) const = default;
};

/// What stands in a function's or a program's place.
namespace profile_name {
inline constexpr const char* kernel = "(kernel)";
inline constexpr const char* unseen = "(unseen)";
inline constexpr const char* other = "(other)";          ///< It is past a limit.
inline constexpr const char* truncated = "(truncated)";  ///< The callers that could not be found.
inline constexpr const char* idle = "(idle)";
inline constexpr const char* gpu = "(gpu)";
}  // namespace profile_name

/// A function as reached through its callers. The outermost is a program, and its parent is 0.
struct StackNode {
  std::uint32_t parent = 0;  ///< A lower number.
  std::uint32_t function = 0;
};

struct StackAmount {
  std::uint32_t stack = 0;
  std::uint64_t amount = 0;
};

struct ProfileTick {
  Instant begin;
  Instant end;
  std::vector<StackAmount> cpu;        ///< In the profile's unit.
  std::vector<StackAmount> processes;  ///< Of each program, those that were first counted now.
};

/// What a rank has added since its last entry. The ticks have the same time, for all ranks
/// together.
struct RankProfile {
  int rank = 0;
  std::vector<StackAmount> main_thread;
  std::vector<StackAmount> other_threads;
};

enum class ProfileKind : std::uint8_t { programs, stacks };

/// Some ticks of one kind. Functions and stacks are numbered from 1 within a kind, and each is
/// described once, no later than its first use. Ticks in which nothing ran are left out.
struct Profile {
  ProfileKind kind = ProfileKind::programs;
  Nanos unit{};  ///< For stacks, the time between two samples.
  std::map<std::uint32_t, Function> functions;
  std::map<std::uint32_t, StackNode> stacks;
  std::vector<ProfileTick> ticks;
  std::vector<RankProfile> ranks;
};

// What one node keeps apart.
inline constexpr std::size_t max_programs = 4096;
inline constexpr std::size_t max_functions = 65'536;
inline constexpr std::size_t max_stacks = 262'144;
inline constexpr std::size_t max_stack_frames = 256;
inline constexpr std::size_t max_function_name_bytes = 1024;

std::string encode_profile(const Profile& profile);
/// Nothing if malformed.
std::optional<Profile> decode_profile(std::string_view payload);

}  // namespace jobwatt::recording
