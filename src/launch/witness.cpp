#include "launch/witness.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/process.hpp"

namespace jobwatt {
namespace {

struct Question {
  int number = 0;
  int signal = 0;
  pid_t stopped_job = 0;
};

struct Testimony {
  int number = 0;
  bool got = false;
};

bool is_stopped(pid_t pid) { return stat_process(pid).value_or(ProcessStat{}).state == 'T'; }

/// Whoever continues only the job does not know of the wrapper. The wrapper's next question, about
/// the SIGCONT that woke it, ends the vigil.
void keep_vigil(int socket, pid_t wrapper, pid_t job) {
  while (!await_readable(socket, after(50ms))) {
    if (!is_stopped(job) && is_stopped(wrapper)) {
      kill(wrapper, SIGCONT);
      return;
    }
  }
}

[[noreturn]] void testify(int socket, pid_t wrapper) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  drop_descriptors_except({socket});
  become_helper("witness");
  Question question;
  while (recv(socket, &question, sizeof question, 0) == sizeof question) {
    if (question.stopped_job != 0) {
      keep_vigil(socket, wrapper, question.stopped_job);
      continue;
    }
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, question.signal);
    const timespec grace{.tv_nsec = Nanos(5ms).count()};
    const Testimony answer{question.number, sigtimedwait(&wanted, nullptr, &grace) > 0};
    send(socket, &answer, sizeof answer, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

Witness::Witness() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  const pid_t wrapper = getpid();
  pid_ = fork();
  if (pid_ == 0) testify(theirs.get(), wrapper);
}

Witness::~Witness() {
  // If it has been reaped, its number may be another process's by now.
  if (pid_ <= 0 || waitpid(pid_, nullptr, WNOHANG) != 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Witness::also_got(int signal) {
  const Question question{.number = ++questions_, .signal = signal};
  if (send(socket_.get(), &question, sizeof question, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
    return false;
  // In doubt the signal is forwarded: a double does less harm than a loss.
  const Deadline deadline = after(500ms);
  Testimony answer;
  while (await_readable(socket_.get(), deadline) &&
         recv(socket_.get(), &answer, sizeof answer, 0) == sizeof answer) {
    if (answer.number == question.number) return answer.got;
  }
  return false;
}

void Witness::wake_me_with(pid_t job) {
  const Question question{.stopped_job = job};
  send(socket_.get(), &question, sizeof question, MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace jobwatt
