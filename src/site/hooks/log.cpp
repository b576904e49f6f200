#include "site/hooks/log.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace jobwatt::site {
namespace {

constexpr off_t max_log_bytes = 1 << 20;

struct Log {
  fs::path file;
  std::function<void(std::string_view)> listener;
};

Log& the_log() {
  static Log log;
  return log;
}

}  // namespace

fs::path log_file_in(const fs::path& folder) { return folder / "jobwatt.log"; }

void log_in(const fs::path& folder) { the_log().file = log_file_in(folder); }

void listen_to_log(std::function<void(std::string_view)> listener) {
  the_log().listener = std::move(listener);
}

void log_line(std::string_view message) {
  const Log& log = the_log();
  const std::string text = printable(message);
  if (log.listener) log.listener(text);
  const Descriptor file =
      Descriptor::open(log.file, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW, 0600);
  if (!file) return;
  write_all(file.get(), fmt::format("{} {}\n", format_utc(std::chrono::system_clock::now()), text));
  if (::lseek(file.get(), 0, SEEK_CUR) > max_log_bytes) {
    ::rename(log.file.c_str(), (log.file.native() + ".1").c_str());
  }
}

void log_for_job(std::string_view key, std::string_view message) {
  log_line(fmt::format("job {}: {}", key, message));
}

bool attempt(std::string_view subject, const std::function<void()>& work) try {
  work();
  return true;
} catch (const std::exception& error) {
  log_line(subject.empty() ? error.what() : fmt::format("{}: {}", subject, error.what()));
  return false;
}

}  // namespace jobwatt::site
