#include "run/launch/inherited_state.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/process.hpp"

namespace jobwatt::run {

InheritedProcessState::InheritedProcessState() : descriptors_(open_descriptors()) {
  // A closed standard stream stays closed for the job, but none of our sockets may take its number.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR | O_CLOEXEC);
  }
  // A message to a closed pipe must not end the wrapper, and with it the job.
  sigset_t own_making;
  sigemptyset(&own_making);
  for (const int signal : {SIGPIPE, SIGTTOU, SIGXFSZ}) sigaddset(&own_making, signal);
  pthread_sigmask(SIG_BLOCK, &own_making, &blocked_);
  // While it is ignored, the kernel throws exit statuses away.
  ignored_children_ = std::signal(SIGCHLD, SIG_DFL) == SIG_IGN;
}

void InheritedProcessState::pass_on() const {
  if (ignored_children_) std::signal(SIGCHLD, SIG_IGN);
  pthread_sigmask(SIG_SETMASK, &blocked_, nullptr);
}

void InheritedProcessState::let_go() {
  // Hydra kills every rank once this socket closes, which would leave no time to pass on how the
  // job crashed. It closes with the wrapper instead.
  const int pmi_socket = Environment::current().integer("PMI_FD").value_or(-1);
  const Descriptor null = Descriptor::open("/dev/null", O_RDWR);
  for (const int fd : std::exchange(descriptors_, {})) {
    if (fd > STDERR_FILENO && fd != pmi_socket) ::close(fd);
    if (fd < STDERR_FILENO) dup3(null.get(), fd, O_CLOEXEC);
  }
}

}  // namespace jobwatt::run
