#include "base/subprocess.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/child_processes.hpp"
#include "base/error.hpp"
#include "base/process.hpp"

namespace jobwatt {
namespace {

constexpr std::size_t kept_error_bytes = 4096;

[[noreturn]] void run_body(const std::function<void()>& body, int output, int errors,
                           pid_t reaper) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != reaper) _exit(127);
  dup2(output, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  unblock_all_signals();
  try {
    body();
  } catch (const std::exception& error) {
    write_all(errors, std::string_view(error.what()).substr(0, kept_error_bytes));
    _exit(1);
  }
  _exit(0);
}

/// The parent of the subprocess, and of all its orphans.
class Reaper {
 public:
  Reaper(pid_t child, const Subprocess::Options& options)
      : child_(child),
        wait_for_children_(options.wait_for_children),
        deadline_(options.timeout > 0s ? after(options.timeout) : Deadline::max()) {
    sigset_t exits;
    sigemptyset(&exits);
    sigaddset(&exits, SIGCHLD);
    exits_ = Descriptor(signalfd(-1, &exits, SFD_NONBLOCK));
  }

  Subprocess::Ending await_end(int caller) && {
    for (std::array<pollfd, 2> watched{{{caller, POLLIN}, {exits_.get(), POLLIN}}};
         reap() && !passed(deadline_) && watched[0].revents == 0;) {
      poll(watched.data(), watched.size(), exits_ ? milliseconds_until(deadline_) : 10);
    }
    const Subprocess::Ending ending{status_, status_ && reap()};
    kill_descendants();
    return ending;
  }

 private:
  /// False once there is no child left.
  bool reap() {
    signalfd_siginfo ignored;
    while (::read(exits_.get(), &ignored, sizeof ignored) > 0) continue;
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
      if (pid != child_) continue;
      status_ = status;
      deadline_ = std::min(deadline_, after(wait_for_children_));
    }
    return pid == 0;
  }

  /// Each one that dies leaves its own children to us. One that hangs in the kernel is given up.
  void kill_descendants() {
    // Once the child is reaped, the id of its group may pass to a stranger.
    if (!status_) kill(-child_, SIGKILL);
    for (const Deadline deadline = after(1s); reap() && !passed(deadline);) {
      bool has_killed = false;
      for (const pid_t pid : children_of(getpid())) has_killed |= kill(pid, SIGKILL) == 0;
      if (!has_killed) return;  // what is left runs as another user, through sudo
      await_readable(exits_.get(), after(20ms));
    }
  }

  pid_t child_;
  Nanos wait_for_children_;
  Deadline deadline_;
  Descriptor exits_;
  std::optional<int> status_;
};

[[noreturn]] void become_reaper(const std::function<void()>& body,
                                const Subprocess::Options& options, int output, int errors,
                                int caller) {
  block_all_signals();
  signal(SIGCHLD, SIG_DFL);
  setsid();  // a kill of the caller's group must leave us to clean up
  drop_descriptors_except({output, errors, caller});
  become_helper(options.role);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t reaper = getpid();
  const pid_t child = fork();
  if (child == 0) {
    ::close(caller);
    run_body(body, output, errors, reaper);
  }
  Subprocess::Ending ending{W_EXITCODE(126, 0)};
  if (child < 0) write_all(errors, cannot("start", "a process"));
  if (child > 0) ending = Reaper(child, options).await_end(caller);
  send(caller, &ending, sizeof ending, MSG_NOSIGNAL);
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

Subprocess::Subprocess(const std::function<void()>& body, const Options& options) {
  auto [output, its_output] = open_pipe();
  auto [errors, its_errors] = open_pipe();
  auto [socket, its_socket] = socket_pair(SOCK_STREAM);
  reaper_ = output && its_output && errors && its_errors && socket && its_socket ? fork() : -1;
  if (reaper_ < 0) throw Error(cannot("start", "a process"));
  if (reaper_ == 0)
    become_reaper(body, options, its_output.get(), its_errors.get(), its_socket.get());
  output_ = std::move(output);
  errors_ = std::move(errors);
  reaper_socket_ = std::move(socket);
}

Subprocess::~Subprocess() {
  stop();
  // The reaper answers when all is dead. A process that is stuck in a driver can delay that.
  if (has_ended() || await_readable(reaper_socket_.get(), after(500ms)))
    waitpid(reaper_, nullptr, 0);
}

void Subprocess::stop() {
  if (reaper_socket_) shutdown(reaper_socket_.get(), SHUT_WR);
}

bool Subprocess::read_some(std::string& output, Deadline deadline) {
  // A few more rounds after the deadline let an exit be seen without any wait.
  for (int late = 0; late < 32; late += passed(deadline) || has_ended() ? 1 : 0) {
    std::array<pollfd, 3> watched{
        {{output_.get(), POLLIN}, {errors_.get(), POLLIN}, {reaper_socket_.get(), POLLIN}}};
    const int wait_ms = has_ended() ? 0 : milliseconds_until(deadline);
    if (poll(watched.data(), watched.size(), wait_ms) == 0) break;
    if (watched[1].revents != 0 && append_chunk(errors_, error_text_)) {
      error_text_.erase(0, error_text_.size() - std::min(error_text_.size(), kept_error_bytes));
    }
    if (watched[0].revents != 0 && append_chunk(output_, output)) return true;
    if (watched[2].revents != 0) {
      Ending ending;
      if (::read(reaper_socket_.get(), &ending, sizeof ending) == sizeof ending) ending_ = ending;
      reaper_socket_.close();
    }
  }
  return false;
}

}  // namespace jobwatt
