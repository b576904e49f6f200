#include "base/ids.hpp"

#include <sys/random.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cctype>
#include <cstdint>

#include <fmt/format.h>

#include "base/clock.hpp"

namespace jobwatt {
namespace {

bool is_identifier_character(unsigned char c) {
  return (c < 0x80 && std::isalnum(c) != 0) || c == '.' || c == '_' || c == '-';
}

}  // namespace

std::string_view version() { return JOBWATT_VERSION; }

std::string random_hex(std::size_t digits) {
  std::uint64_t entropy = 0;
  // Early in boot there may be no entropy; the pid and the time then keep ids apart.
  if (getrandom(&entropy, sizeof entropy, GRND_NONBLOCK) < 0) entropy = 0;
  const auto time = BootClock::now().time_since_epoch().count();
  return digest_hex(fmt::format("{} {} {}", entropy, getpid(), time), digits);
}

std::string digest_hex(std::string_view text, std::size_t digits) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size())).substr(0, digits);
}

bool is_identifier(std::string_view text) {
  return !text.empty() && text.size() <= 64 && text != "." && text != ".." &&
         std::ranges::all_of(text, is_identifier_character);
}

std::string to_identifier(std::string_view text, std::size_t limit) {
  std::string safe(text.substr(0, limit));
  std::ranges::replace_if(safe, [](char c) { return !is_identifier_character(c); }, '_');
  return is_identifier(safe) ? safe : "_" + safe;
}

}  // namespace jobwatt
