#include "base/error.hpp"

#include <unistd.h>

#include <cctype>
#include <system_error>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/status_line.hpp"

namespace jobwatt {

std::string errno_text(int code) {
  std::string text = std::generic_category().message(code);
  text.front() = static_cast<char>(std::tolower(text.front()));
  return text;
}

std::string cannot(std::string_view action, const std::filesystem::path& path, int code) {
  return fmt::format("cannot {} {}: {}", action, path.native(), errno_text(code));
}

void print_message(std::string_view message) {
  clear_status_line();
  write_all(STDERR_FILENO, fmt::format("jobwatt: {}\n", message));
}

}  // namespace jobwatt
