#include "views/live/tokens.hpp"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace jobwatt::views::live {
namespace {

using Secret = std::array<unsigned char, 32>;

std::string to_hex(const Secret& secret) { return fmt::format("{:02x}", fmt::join(secret, "")); }

std::string new_token() {
  Secret secret;
  if (RAND_bytes(secret.data(), static_cast<int>(secret.size())) != 1) {
    throw Error("cannot make a token: the system has no random numbers");
  }
  return to_hex(secret);
}

Secret keyed_digest(std::string_view key, std::string_view text) {
  Secret digest{};
  if (!HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
            reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
            nullptr)) {
    throw Error("cannot work out a token: OpenSSL has no SHA-256");
  }
  return digest;
}

/// In a time that tells nothing of where they differ.
bool is_same_token(std::string_view given, std::string_view own) {
  return given.size() == own.size() && CRYPTO_memcmp(given.data(), own.data(), own.size()) == 0;
}

std::optional<std::string> read_saved_token(const fs::path& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode) || status.st_uid != ::geteuid() || (status.st_mode & 0077) != 0) {
    throw UsageError(
        fmt::format("others may know the token in {}; remove it, and a server will make a new one",
                    path.native()));
  }
  const std::optional<std::string> token = read_trimmed(path);
  return token && !token->empty() ? token : std::nullopt;
}

void save_token(const fs::path& path, const std::string& token) {
  std::error_code reported_below;
  fs::create_directories(path.parent_path(), reported_below);
  const Descriptor file = Descriptor::open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
  if (file && write_all(file.get(), token + '\n') > token.size()) return;
  print_message(fmt::format("{}; no node can forward unless {} is set, here and there",
                            cannot("write", path), forward_token_variable));
}

}  // namespace

std::optional<std::string> token_in(const Environment& environment, std::string_view variable) {
  constexpr std::size_t longest = 1024;
  std::string token(trim(environment.text(variable)));
  if (token.empty()) return std::nullopt;
  if (token.size() > longest ||
      std::ranges::any_of(token, [](char c) { return c <= ' ' || c > '~'; })) {
    throw UsageError(fmt::format(
        R"({} must be one word of up to {} ASCII characters, as "openssl rand -hex 32" makes)",
        variable, longest));
  }
  return token;
}

fs::path saved_forward_token_path(const Environment& environment) {
  const fs::path state = environment.text("XDG_STATE_HOME");
  return (state.empty() ? fs::path(environment.text("HOME")) / ".local/state" : state) /
         "jobwatt/forward-token";
}

std::optional<std::string> find_forward_token(const Environment& environment) {
  if (auto token = token_in(environment, forward_token_variable)) return token;
  if (const auto full = token_in(environment, token_variable)) {
    return to_hex(keyed_digest(*full, "jobwatt forward"));
  }
  return read_saved_token(saved_forward_token_path(environment));
}

Tokens::Tokens(const Environment& environment)
    : full_(token_in(environment, token_variable).value_or("")),
      forwarding_(find_forward_token(environment).value_or("")),
      is_made_(full_.empty()) {
  if (is_made_) full_ = new_token();
  if (forwarding_.empty()) {
    forwarding_ = new_token();
    save_token(saved_forward_token_path(environment), forwarding_);
  }
  if (forwarding_ == full_) {
    throw UsageError(
        fmt::format("{} is the same as {}, so every node could read and steer every run; unset it",
                    forward_token_variable, token_variable));
  }
}

Access Tokens::access_with(std::string_view token) const {
  if (is_same_token(token, full_)) return Access::full;
  return is_same_token(token, forwarding_) ? Access::forwarding : Access::none;
}

std::optional<std::string> Tokens::made_token() const {
  return is_made_ ? std::optional(full_) : std::nullopt;
}

}  // namespace jobwatt::views::live
