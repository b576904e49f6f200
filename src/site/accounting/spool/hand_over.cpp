#include "site/accounting/spool/hand_over.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/programs.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "site/accounting/spool/spool.hpp"

namespace jobwatt {
namespace {

/// A file in memory, since the database's URL may hold a password.
Descriptor flush_settings(const Settings& settings) {
  const std::string toml =
      fmt::format("database = {}\nacct-spool = {}\n", toml_string(site_database(settings)),
                  toml_string(site_spool(settings).native()));
  Descriptor file(memfd_create("settings", MFD_CLOEXEC));
  if (write_all(file.get(), toml) < toml.size()) {
    throw Error("cannot pass on the account's settings: " + errno_text());
  }
  return file;
}

/// The child reads no other settings.
std::vector<std::string> flush_environment() {
  std::vector<std::string> entries{"JOBWATT_SITE_CONFIG=/dev/null"};
  for (const auto& [name, value] : Environment::current().variables) {
    if (name == "LD_LIBRARY_PATH") entries.push_back(fmt::format("{}={}", name, value));
  }
  return entries;
}

pid_t start_flush(const Settings& settings, int errors) {
  const fs::path program = extras_program();
  std::vector<std::string> words{program, "acct", "flush", "--config", "/proc/self/fd/0"};
  std::vector<std::string> environment = flush_environment();
  const Descriptor config = flush_settings(settings);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, config.get(), STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int failure = posix_spawn(&child, program.c_str(), &actions, nullptr,
                                  c_strings(words).data(), c_strings(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw Error(cannot("run", program, failure));
  return child;
}

/// Nothing if the stream is still open at the deadline.
std::optional<std::string> read_to_end(int fd, Deadline deadline) {
  std::string text;
  std::array<char, 4096> chunk;
  while (!passed(deadline) && await_readable(fd, deadline)) {
    const ssize_t count = ::read(fd, chunk.data(), chunk.size());
    if (count == 0) return text;
    if (count > 0) text.append(chunk.data(), count);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> flush_spool_within(Nanos limit, const Settings& settings) noexcept try {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe: " + errno_text());
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  const pid_t child = start_flush(settings, writing.get());
  writing.close();

  const auto errors = read_to_end(reading.get(), after(limit));
  if (!errors) {
    // Not waited for: it may hang in a file system, where even SIGKILL does not reach.
    ::kill(child, SIGKILL);
    return fmt::format("the account's database took more than {}; jobs wait in {}",
                       format_seconds(to_seconds(limit)), site_spool(settings).native());
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  std::string_view message = trim(*errors);
  if (status == 0 && message.empty()) return std::nullopt;
  constexpr std::string_view prefix = "jobwatt: ";
  if (message.starts_with(prefix)) message.remove_prefix(prefix.size());
  return message.empty() ? R"("jobwatt acct flush" was ended by a signal)" : printable(message);
} catch (const std::exception& error) {
  return error.what();
}

}  // namespace jobwatt
