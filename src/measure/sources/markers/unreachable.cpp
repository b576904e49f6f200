#include "measure/sources/markers/unreachable.hpp"

#include <algorithm>
#include <functional>
#include <thread>

#include <fmt/format.h>

#include "base/child_processes.hpp"
#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "markers/shm/registration.hpp"

namespace jobwatt::measure {
namespace {

/// Nothing if it can reach the socket, or if that cannot be told.
std::optional<std::string> why_unreachable(const fs::path& process, const std::string& address) {
  const std::optional<std::string> block = read_file(process / "environ");
  if (!block) return std::nullopt;
  if (!Environment::parse(*block).has(markers::address_variable)) {
    return fmt::format("was started without the variable {}; pass it on",
                       markers::address_variable);
  }
  std::error_code unknown;
  if (address.starts_with('@')) {
    if (fs::equivalent(process / "ns/net", "/proc/self/ns/net", unknown) || unknown) return {};
    return "has a network namespace of its own; give --socket-dir a folder that it can see";
  }
  if (fs::exists((process / "root").native() + address, unknown) || unknown) return {};
  return fmt::format("cannot see {}; mount that folder at the same path in the container",
                     fs::path(address).parent_path().native());
}

bool has_mapped(const fs::path& process, std::string_view file) {
  return contains(read_file(process / "maps").value_or(""), file);
}

/// A Python process learns of its ancestors' rounds without the variable.
bool has_python_module(pid_t pid) { return has_mapped(proc_folder(pid), "/memfd:jobwatt-rounds"); }

std::optional<std::string> find_unreachable(const std::set<pid_t>& wrappers,
                                            const std::string& address,
                                            const std::string& listener_failure) {
  const bool is_python_round = std::ranges::any_of(wrappers, has_python_module);
  for (const pid_t pid : descendants_of(wrappers)) {
    const fs::path process = proc_folder(pid);
    const auto problem = [&] {
      return listener_failure.empty() ? why_unreachable(process, address)
                                      : "was not heard: " + listener_failure;
    };
    const auto has_library = [&] { return has_mapped(process, "/libjobwatt.so"); };
    if (!problem() || !has_library()) continue;
    if (is_python_round && listener_failure.empty() && has_python_module(pid)) continue;
    // Asked again, since a process that is starting or ending shows no environment.
    const auto how = problem();
    if (!how || !has_library()) continue;
    return fmt::format(R"("{}" {})", read_trimmed(process / "comm").value_or(""), *how);
  }
  return std::nullopt;
}

}  // namespace

void UnreachableSearch::start(Instant now, std::set<pid_t> wrappers, std::string address,
                              std::string listener_failure) {
  next_ = now + std::min<Nanos>(2 * (now - created_), 10min);
  std::packaged_task<std::optional<std::string>()> search(std::bind_front(
      find_unreachable, std::move(wrappers), std::move(address), std::move(listener_failure)));
  std::future<std::optional<std::string>> finding = search.get_future();
  try {
    std::thread(std::move(search)).detach();
    finding_ = std::move(finding);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the next try may get one
  }
}

std::optional<std::string> UnreachableSearch::take_finding() {
  if (!finding_.valid() || finding_.wait_for(0s) != std::future_status::ready) return std::nullopt;
  std::optional<std::string> finding = finding_.get();
  if (finding) next_ = Instant::max();
  return finding;
}

}  // namespace jobwatt::measure
