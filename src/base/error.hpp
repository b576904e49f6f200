#pragma once

#include <cerrno>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

namespace jobwatt {

/// A failure whose text is fit for a user: what failed, where, why and what to do.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The user asked for something that makes no sense: a wrong flag, setting or value.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// A flag that the command does not have. `meant` is the nearest that it has, if any.
class UnknownFlag : public UsageError {
 public:
  UnknownFlag(const std::string& message, std::string given_flag, std::string meant_flag)
      : UsageError(message), given(std::move(given_flag)), meant(std::move(meant_flag)) {}

  std::string given;
  std::string meant;
};

/// An errno value in lower case, such as "permission denied".
std::string errno_text(int code = errno);

/// "cannot ACTION PATH: REASON".
std::string cannot(std::string_view action, const std::filesystem::path& path, int code = errno);

/// Prints "jobwatt: MESSAGE" on standard error in one write, so that ranks do not interleave.
void print_message(std::string_view message);

}  // namespace jobwatt
