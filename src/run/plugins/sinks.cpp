#include "run/plugins/sinks.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "run/plugins/privileges.hpp"
#include "run/plugins/trust.hpp"

namespace jobwatt::run {
namespace {

// Without O_NONBLOCK, a named pipe that nobody reads would hold us until the timeout.
constexpr int append_flags = O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_NONBLOCK;

/// In one write, so that jobs that end together do not interleave.
void append_records(const Descriptor& file, const fs::path& path,
                    const std::vector<std::string>& records) {
  const std::string text = join(records, "\n") + '\n';
  if (!file || fcntl(file.get(), F_SETFL, O_APPEND) != 0 ||
      write_all(file.get(), text) < text.size()) {
    throw Error(cannot("write", path));
  }
}

/// Becomes the user, and returns the home folder.
fs::path enter_home(uid_t uid, PluginOwner owner) {
  std::string own_home = Environment::current().text("HOME");
  if (owner == PluginOwner::user && uid == geteuid() && !own_home.empty()) return own_home;
  const UserIds user = UserIds::of(uid);
  become_user(user);
  return user.home;
}

/// The first line of one of the user's files; nothing if there is no such file.
std::optional<std::string> user_choice(const fs::path& file) {
  std::error_code absent;
  if (!fs::is_regular_file(file, absent)) return std::nullopt;
  const std::string text = plain_text(read_file(file, 8192).value_or(""));
  std::string_view rest = trim(text);
  return std::string(trim(take_line(rest)));
}

std::optional<std::string> report_name(std::string_view type, const JobIdentity& job) {
  if (type == "apid") return "rur." + job.apid;
  if (type == "jobid") return "rur." + job.jobid;
  if (type == "single") return "rur";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_unfit_for_a_log(const fs::path& file, PluginOwner owner) {
  if (owner == PluginOwner::site && !file.is_absolute()) return "its path is not absolute";
  return why_unsafe_to_write_in(file.parent_path() / ".");
}

void append_to_log(const fs::path& file, const std::vector<std::string>& records,
                   PluginOwner owner) {
  if (owner == PluginOwner::user && geteuid() != 0) {
    append_records(Descriptor::open(file, append_flags), file, records);
    return;
  }
  const auto refuse = [&](const std::string& reason) {
    throw Error(fmt::format("{} is not written, because {}", file.native(), reason));
  };
  if (const auto reason = why_unfit_for_a_log(file, owner)) refuse(*reason);
  if (owner == PluginOwner::site) ::umask(027);
  const Descriptor log = Descriptor::open(file, append_flags | O_NOFOLLOW, 0640);
  // In a folder such as /tmp, anyone could have made it, or linked another file to its name.
  struct stat status{};
  struct stat folder{};
  if (log && fstat(log.get(), &status) == 0 &&
      ::stat((file.parent_path() / ".").c_str(), &folder) == 0 && (folder.st_mode & S_IWOTH) != 0 &&
      (status.st_uid != geteuid() || status.st_nlink > 1)) {
    refuse("another user may have put it there");
  }
  append_records(log, file, records);
}

void send_to_syslog(const fs::path& socket, const std::vector<std::string>& records) {
  sockaddr_un address{.sun_family = AF_UNIX};
  // Through a descriptor, since its own name may not fit in an address.
  const Descriptor target = Descriptor::open(socket, O_PATH);
  if (!target) throw Error(cannot("reach the system log at", socket));
  fmt::format("/proc/self/fd/{}", target.get()).copy(address.sun_path, sizeof address.sun_path - 1);
  // syslog() would say nothing of a log that is not there.
  for (const int type : {SOCK_DGRAM, SOCK_STREAM}) {
    const Descriptor log(::socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
    if (connect(log.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
      if (errno == EPROTOTYPE) continue;
      break;
    }
    for (const std::string& record : records) {
      const std::string message = fmt::format("<{}>RUR[{}]: [RUR@34] {}{}", LOG_USER | LOG_INFO,
                                              getpid(), record, type == SOCK_STREAM ? "\n" : "");
      if (send(log.get(), message.data(), message.size(), MSG_NOSIGNAL) < 0) {
        throw Error(cannot("write to the system log at", socket));
      }
    }
    return;
  }
  throw Error(cannot("reach the system log at", socket));
}

void write_for_user(const JobIdentity& job, const std::string& arg,
                    const std::vector<std::string>& records, PluginOwner owner) {
  // Some sites' variant asks only for the folder ~/.rur, and writes in it.
  const bool folder_opts_in = arg == "folder";
  auto name = report_name(folder_opts_in ? "jobid" : arg, job);
  if (arg.empty()) name = report_name("apid", job);
  if (!name) {
    throw Error(fmt::format(R"(its arg cannot be "{}"; it takes apid, jobid, single or folder)",
                            printable(arg)));
  }
  const fs::path home = enter_home(job.uid, owner);
  const fs::path choices = home / ".rur";
  const auto redirect = user_choice(choices / "user_output_redirect");
  const auto type = user_choice(choices / "user_output_report_type");
  std::error_code absent;
  if (!redirect && !type &&
      !fs::exists(choices / (folder_opts_in ? "" : "user_output_optin"), absent))
    return;
  if (const auto chosen = report_name(lower_case(type.value_or("")), job)) name = chosen;

  if (redirect && !redirect->empty()) {
    fs::path target = home / (redirect->starts_with("~/") ? redirect->substr(2) : *redirect);
    const bool exists = fs::exists(target, absent);
    if (fs::is_directory(target, absent)) target /= *name;
    if (const Descriptor file =
            exists ? Descriptor::open(target, append_flags, 0600) : Descriptor()) {
      append_records(file, target, records);
      return;
    }
  }
  const fs::path usual = (folder_opts_in ? choices : home) / *name;
  append_records(Descriptor::open(usual, append_flags, 0600), usual, records);
}

}  // namespace jobwatt::run
