#include "site/accounting/spool/hand_over.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/programs.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "site/accounting/spool/spool.hpp"

namespace jobwatt::site {
namespace {

/// It reads no settings but these, from a file in memory, since a URL may hold a password.
void become_flush(const Settings& settings) {
  const std::string toml =
      fmt::format("database = {}\nacct-spool = {}\n", toml_string(site_database(settings)),
                  toml_string(site_spool(settings).native()));
  const int config = memfd_create("settings", 0);
  const fs::path program = extras_program();
  std::vector<std::string> words{program, "acct", "flush", "--config",
                                 fmt::format("/proc/self/fd/{}", config)};
  std::vector<std::string> environment{"JOBWATT_SITE_CONFIG=/dev/null"};
  if (const auto libraries = Environment::current().find("LD_LIBRARY_PATH")) {
    environment.push_back("LD_LIBRARY_PATH=" + *libraries);
  }
  if (write_all(config, toml) == toml.size()) {
    execve(program.c_str(), c_strings(words).data(), c_strings(environment).data());
  }
  throw Error(cannot("run", program));
}

}  // namespace

std::optional<std::string> flush_spool_within(Nanos limit, const Settings& settings) noexcept try {
  Subprocess flush([&] { become_flush(settings); }, {.role = "keeper"});
  const Deadline deadline = after(limit);
  for (std::string ignored; flush.read_some(ignored, deadline);) ignored.clear();
  if (!flush.has_ended()) {
    return fmt::format("the account's database took more than {}; jobs wait in {}",
                       format_seconds(to_seconds(limit)), site_spool(settings).native());
  }
  std::string_view message = trim(flush.errors());
  if (flush.ending() && flush.ending()->status == 0 && message.empty()) return std::nullopt;
  constexpr std::string_view prefix = "jobwatt: ";
  if (message.starts_with(prefix)) message.remove_prefix(prefix.size());
  return message.empty() ? R"("jobwatt acct flush" was ended by a signal)" : printable(message);
} catch (const std::exception& error) {
  return error.what();
}

}  // namespace jobwatt::site
