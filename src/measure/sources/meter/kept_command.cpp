#include "measure/sources/meter/kept_command.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "measure/sources/job/child_processes.hpp"

namespace jobwatt {
namespace {

[[noreturn]] void throw_start_failure() {
  throw Error("cannot start the meter command: " + errno_text());
}

/// Both ends are above the standard streams, which the keeper replaces.
struct Pipe {
  Descriptor ours;
  Descriptor theirs;

  explicit Pipe(bool both_ways) {
    std::array<int, 2> ends{};
    const int failed = both_ways ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data())
                                 : pipe2(ends.data(), O_CLOEXEC);
    if (failed != 0) throw_start_failure();
    const Descriptor first(ends[0]);
    const Descriptor second(ends[1]);
    ours = Descriptor(fcntl(first.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    theirs = Descriptor(fcntl(second.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (!ours || !theirs) throw_start_failure();
  }
};

[[noreturn]] void become_shell(const std::string& command, int output, int errors, pid_t keeper) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != keeper) _exit(127);
  dup2(output, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  // The command may hold a password, and "sh -c" would show it to every user in ps.
  const int script = memfd_create("meter-command", 0);
  if (write_all(script, command) != command.size()) _exit(126);
  execl("/bin/sh", "sh", fmt::format("/proc/self/fd/{}", script).c_str(), nullptr);
  _exit(127);
}

/// Returns when the shell has exited or the lifeline is cut. The shell is left unreaped, so that
/// the id of its group cannot pass to a stranger.
void await_shell(pid_t shell, int lifeline) {
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  const Descriptor exits(signalfd(-1, &child, SFD_NONBLOCK));
  for (;;) {
    siginfo_t exited{};
    if (waitid(P_ALL, 0, &exited, WEXITED | WNOHANG | WNOWAIT) != 0) return;
    if (exited.si_pid == shell) return;
    if (exited.si_pid != 0) {
      waitpid(exited.si_pid, nullptr, 0);
      continue;
    }
    std::array<pollfd, 2> watched{{{lifeline, POLLIN}, {exits.get(), POLLIN}}};
    poll(watched.data(), watched.size(), exits ? -1 : 10);
    signalfd_siginfo ignored;
    if (watched[0].revents != 0) return;
    while (::read(exits.get(), &ignored, sizeof ignored) > 0) continue;
  }
}

/// Each death hands the orphans to us, so killing our children until there are none gets all.
void kill_descendants() {
  for (pid_t reaped = 0; (reaped = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (reaped > 0) continue;
    bool killed = false;
    for (const pid_t child : children_of(getpid())) killed |= kill(child, SIGKILL) == 0;
    if (!killed) return;  // What is left runs as another user, through sudo.
    waitpid(-1, nullptr, 0);
  }
}

[[noreturn]] void become_keeper(const std::string& command, int output, int errors, int lifeline) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  signal(SIGCHLD, SIG_DFL);
  setsid();  // A kill of the sampler's group must leave us to clean up.
  become_helper("meter");
  drop_descriptors_except({output, errors, lifeline});
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  const pid_t keeper = getpid();
  const pid_t shell = fork();
  if (shell == 0) become_shell(command, output, errors, keeper);
  int status = W_EXITCODE(126, 0);
  if (shell > 0) {
    await_shell(shell, lifeline);
    kill(-shell, SIGKILL);
    if (kill(shell, SIGKILL) == 0 || errno != EPERM) {
      waitpid(shell, &status, 0);
    } else {
      waitpid(shell, &status, WNOHANG);
    }
    kill_descendants();
  }
  send(lifeline, &status, sizeof status, MSG_NOSIGNAL);
  _exit(0);
}

/// Closes `from` at the end of its stream.
bool append_chunk(Descriptor& from, std::string& text) {
  std::array<char, 4096> chunk;
  const ssize_t count = ::read(from.get(), chunk.data(), chunk.size());
  if (count > 0) text.append(chunk.data(), count);
  if (count == 0 || (count < 0 && errno != EINTR)) from.close();
  return count > 0;
}

}  // namespace

KeptCommand::KeptCommand(const std::string& command) {
  Pipe output(false);
  Pipe errors(false);
  Pipe lifeline(true);
  keeper_ = fork();
  if (keeper_ < 0) throw_start_failure();
  if (keeper_ == 0) {
    become_keeper(command, output.theirs.get(), errors.theirs.get(), lifeline.theirs.get());
  }
  output_ = std::move(output.ours);
  errors_ = std::move(errors.ours);
  lifeline_ = std::move(lifeline.ours);
}

KeptCommand::~KeptCommand() {
  if (lifeline_) {
    shutdown(lifeline_.get(), SHUT_WR);
    // The keeper answers when all is dead. A process that is stuck in a driver can delay that.
    if (!await_readable(lifeline_.get(), after(500ms))) return;
  }
  waitpid(keeper_, nullptr, 0);
}

bool KeptCommand::read_some(std::string& output, Deadline deadline) {
  // A few more rounds after the deadline let an exit be seen without any wait.
  for (int late = 0; !ended() && late < 32; late += passed(deadline) ? 1 : 0) {
    std::array<pollfd, 3> watched{
        {{output_.get(), POLLIN}, {errors_.get(), POLLIN}, {lifeline_.get(), POLLIN}}};
    if (poll(watched.data(), watched.size(), milliseconds_until(deadline)) == 0) break;
    if (watched[1].revents != 0) take_errors();
    if (watched[0].revents != 0 && append_chunk(output_, output)) return true;
    if (watched[2].revents != 0) take_status();
  }
  return false;
}

void KeptCommand::take_errors() {
  constexpr std::size_t kept = 200;
  append_chunk(errors_, last_errors_);
  has_syntax_error_ |= contains(last_errors_, "/proc/self/fd/") &&
                       contains(lower_case(last_errors_), "syntax error");
  if (last_errors_.size() > kept) last_errors_.erase(0, last_errors_.size() - kept);
}

void KeptCommand::take_status() {
  if (::read(lifeline_.get(), &status_, sizeof status_) != sizeof status_) status_ = SIGKILL;
  lifeline_.close();
}

std::string KeptCommand::failure() const {
  if (status_ == 0) return "";
  const std::string how = WIFSIGNALED(status_)
                              ? fmt::format("was killed by signal {}", WTERMSIG(status_))
                              : fmt::format("exited with status {}", WEXITSTATUS(status_));
  const std::string_view errors = trim(last_errors_);
  // A shell may quote the whole command after a syntax error, with any password in it.
  if (has_syntax_error_) return how + ": the shell found a syntax error in it";
  return errors.empty() ? how : how + ": " + printable(errors.substr(errors.rfind('\n') + 1));
}

}  // namespace jobwatt
