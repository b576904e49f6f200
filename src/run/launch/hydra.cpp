#include "run/launch/hydra.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/descriptor.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "recording/header.hpp"

namespace jobwatt::run {
namespace {

// The kernel lowers a socket's peek offset by every byte that is read, and PMI never peeks. So an
// offset that is still this shows that the job has not used the socket.
constexpr int untouched_offset = INT_MAX;

/// One line of answer, without reading beyond it.
std::string ask_hydra(int socket, std::string_view question, Nanos timeout) {
  std::string answer;
  if (send(socket, question.data(), question.size(), MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
    return answer;
  const Deadline deadline = after(timeout);
  for (char c = 0; await_readable(socket, deadline) && ::read(socket, &c, 1) == 1 && c != '\n';) {
    answer += c;
  }
  return answer;
}

std::string store_name(int socket) {
  if (setsockopt(socket, SOL_SOCKET, SO_PEEK_OFF, &untouched_offset, sizeof(int)) != 0) return {};
  // An answer that came after we gave up would reach the application.
  const std::string answer = ask_hydra(socket, "cmd=get_my_kvsname\n", 10s);
  setsockopt(socket, SOL_SOCKET, SO_PEEK_OFF, &untouched_offset, sizeof(int));
  return answer.substr(std::min(answer.find("kvsname="), answer.size()));
}

bool is_proxy(pid_t pid) {
  const std::string line = command_line_of(pid);
  return line.substr(0, line.find('\0')).ends_with("pmi_proxy");
}

/// mpiexec's address. Ports are reused, so it is unique only within a job.
std::string control_port(pid_t proxy) {
  const std::string line = command_line_of(proxy);
  const auto words = split(line, '\0');
  const auto flag = std::ranges::find(words, "--control-port");
  return words.end() - flag > 1 ? std::string(flag[1]) : "";
}

}  // namespace

std::string hydra_key(const Environment& environment, const SchedulerJob& job) {
  const std::vector<pid_t> ancestors = ancestors_of(getpid());
  const auto proxy = std::ranges::find_if(ancestors, is_proxy);
  std::string step = job.step ? std::to_string(*job.step) : "";
  // Intel MPI gives each launch an id, and its proxy has no control port.
  std::string intel_id = environment.text("I_MPI_HYDRA_UUID");
  if (proxy == ancestors.end()) return intel_id.empty() ? step : intel_id;
  if (environment.integer("MPI_LOCALNRANKS") == environment.integer("PMI_SIZE")) {
    return recording::ProcessIdentity::of(*proxy).key();
  }
  const std::string port = control_port(*proxy);
  if (port.empty() && !intel_id.empty()) return intel_id;
  // If the wrapper is in a script, a later program may still need PMI, which our "finalize" would
  // close.
  const bool may_ask = proxy == ancestors.begin() && (port.empty() || !job.exists());
  const std::string name = may_ask ? store_name(environment.integer("PMI_FD").value_or(-1)) : "";
  return name.empty() ? port + step : name;
}

void finalize_hydra() {
  const int socket = Environment::current().integer("PMI_FD").value_or(-1);
  int offset = 0;
  socklen_t size = sizeof offset;
  getsockopt(socket, SOL_SOCKET, SO_PEEK_OFF, &offset, &size);
  if (offset == untouched_offset && is_proxy(getppid())) ask_hydra(socket, "cmd=finalize\n", 1s);
}

}  // namespace jobwatt::run
