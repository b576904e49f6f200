#include "base/status_line.hpp"

#include <unistd.h>

#include <atomic>

#include <fmt/format.h>

#include "base/descriptor.hpp"

namespace jobwatt {
namespace {

std::atomic<bool> has_status_line = false;

}  // namespace

bool is_watched() {
  if (::isatty(STDERR_FILENO) == 0) return false;
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  return foreground <= 0 || foreground == ::getpgrp();
}

void show_status_line(std::string_view text) {
  if (!is_watched()) return;
  has_status_line = true;
  write_all(STDERR_FILENO, fmt::format("\r{}\033[K", text));
}

void clear_status_line() {
  if (has_status_line.exchange(false)) write_all(STDERR_FILENO, "\r\033[K");
}

}  // namespace jobwatt
