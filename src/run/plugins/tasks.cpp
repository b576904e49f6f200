#include "run/plugins/tasks.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <list>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "run/plugins/plugin_set.hpp"

namespace jobwatt::run {
namespace {

constexpr std::size_t flood_bytes = 1U << 20;
constexpr std::size_t kept_bytes = 4096;

std::optional<std::string> failure_in(int status) {
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return std::nullopt;
  if (WIFEXITED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGXFSZ) return "flooded a file, and was ended";
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread calls it
  const std::string name = lower_case(strsignal(WTERMSIG(status)));
  return fmt::format("crashed with signal {} ({})", WTERMSIG(status), name);
}

class RunningTask {
 public:
  explicit RunningTask(const Task& task)
      : timeout_(task.timeout),
        deadline_(timeout_ > 0s ? after(timeout_ + time_to_end_a_plugin) : Deadline::max()) {
    const auto body = [&] {
      dup2(STDOUT_FILENO, STDERR_FILENO);
      task.body();
    };
    try {
      // Its children get enough time for the last command of a pipeline to finish writing.
      process_.emplace(body, Subprocess::Options{"keeper", timeout_, 1s});
    } catch (const Error& error) {
      outcome_.failure = fmt::format("failed: {}", error.what());
    }
  }

  /// Takes what it has printed. If it is still worth waiting for, adds it to what is watched.
  void advance(std::vector<pollfd>& watched, Deadline& deadline) {
    if (!process_) return;
    for (std::string chunk; printed_bytes_ <= flood_bytes && process_->read_some(chunk, after(0s));
         chunk.clear()) {
      printed_bytes_ += chunk.size();
      std::string& printed = outcome_.printed.append(chunk);
      printed.erase(0, printed.size() - std::min(printed.size(), kept_bytes));
    }
    if (printed_bytes_ > flood_bytes) return finish("flooded its output, and was ended");
    if (process_->has_ended()) return finish(failure());
    if (passed(deadline_)) return finish("did not end at its timeout");
    for (const int fd : process_->descriptors()) watched.push_back({fd, POLLIN});
    deadline = std::min(deadline, deadline_);
  }

  void finish(std::optional<std::string> failure) {
    if (!process_) return;
    outcome_.failure = std::move(failure);
    const auto& ending = process_->ending();
    outcome_.left_children = ending && ending->left_children;
    process_.reset();
  }

  const TaskOutcome& outcome() const { return outcome_; }

 private:
  std::optional<std::string> failure() const {
    const auto& ending = process_->ending();
    if (!process_->errors().empty()) return "failed: " + process_->errors();
    if (!ending) return "was killed";
    if (!ending->status) return "was ended at its timeout of " + format_duration(timeout_);
    return failure_in(*ending->status);
  }

  Nanos timeout_;
  Deadline deadline_;
  std::optional<Subprocess> process_;
  std::size_t printed_bytes_ = 0;
  TaskOutcome outcome_;
};

}  // namespace

std::vector<TaskOutcome> run_tasks(const std::vector<Task>& tasks, int cancel) {
  std::list<RunningTask> running(tasks.begin(), tasks.end());
  for (bool is_cancelled = false; !is_cancelled;) {
    std::vector<pollfd> watched{{cancel, POLLIN}};
    Deadline deadline = Deadline::max();
    for (RunningTask& task : running) task.advance(watched, deadline);
    if (watched.size() == 1) break;
    poll(watched.data(), watched.size(), milliseconds_until(deadline));
    is_cancelled = watched.front().revents != 0;
  }
  std::vector<TaskOutcome> outcomes;
  for (RunningTask& task : running) {
    task.finish("was interrupted");
    outcomes.push_back(task.outcome());
  }
  return outcomes;
}

}  // namespace jobwatt::run
