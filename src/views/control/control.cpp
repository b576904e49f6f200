#include "views/control/control.hpp"

#include <algorithm>
#include <map>
#include <thread>

#include <fmt/format.h>

#include "base/error.hpp"
#include "markers/control/request_file.hpp"
#include "recording/run_folder.hpp"
#include "settings/settings.hpp"

namespace jobwatt::views {

/// One recording, of which only the start and the end are read.
class PendingCommand::Node : public recording::RecordSink {
 public:
  Node(const fs::path& path, const std::string& request) : request_(request), tail_(path, *this) {
    read_recording(path, *this, UINT64_MAX, [this] { return header.has_value(); });
    tail_.skip_to_last(closing_bytes);
    advance();
  }

  void advance() { tail_.advance(); }
  bool is_awaited() const { return header && header->node.measured && !closed && !answer; }

  void describe(const recording::Description& description) override {
    if (!header) header = description.header;
  }
  void note(const recording::Event& event) override {
    closed |= std::holds_alternative<recording::Closed>(event);
    const auto* control_event = std::get_if<recording::ControlEvent>(&event);
    if (control_event && !request_.empty() && control_event->request == request_)
      answer = control_event->workers;
  }
  void take(std::span<const recording::Block> /*blocks*/) override {}

  std::optional<recording::Header> header;
  bool closed = false;
  std::optional<std::vector<recording::WorkerReport>> answer;

 private:
  static constexpr std::uint64_t closing_bytes = 1U << 16;

  const std::string& request_;
  recording::RecordingTail tail_;
};

PendingCommand::PendingCommand(const fs::path& run, const markers::ControlCommand& command,
                               Nanos timeout)
    : run_(run), command_(command) {
  for (const fs::path& recording : recording::recordings_in(run))
    nodes_.emplace_back(recording, id_);
  std::erase_if(nodes_, [](const Node& node) {
    return !node.is_awaited() || node.header->sampler.alive() == false;
  });
  const std::string name = (run / "").parent_path().filename();
  if (nodes_.empty()) throw Error(fmt::format("run {} is not running", name));
  if (!restore_settings(nodes_.front().header->settings, {}).allow_control) {
    throw Error(fmt::format(
        R"(run {} cannot be steered: it was not started with "jobwatt run --allow-control")",
        name));
  }
  id_ = post_request(run, command);
  deadline_ = after(timeout);
}

PendingCommand::~PendingCommand() {
  try {
    if (std::ranges::any_of(nodes_, &Node::is_awaited)) markers::withdraw_request(run_, id_);
  } catch (const Error& error) {
    print_message(error.what());
  }
}

std::optional<Answers> PendingCommand::poll() {
  std::map<std::pair<int, std::string>, std::vector<recording::WorkerReport>> by_rank;
  Answers answers;
  for (Node& node : nodes_) {
    if (node.is_awaited()) node.advance();
    const std::string& host = node.header->node.host;
    if (node.is_awaited()) answers.unanswered.push_back(host);
    if (!node.answer) continue;
    for (const recording::WorkerReport& worker : *node.answer)
      by_rank[{worker.rank, host}].push_back(worker);
  }
  // A rank is on one node, so the others have nothing to add.
  if (command_.rank && !by_rank.empty()) answers.unanswered.clear();
  if (!answers.complete() && !passed(deadline_)) return std::nullopt;
  for (auto& [key, workers] : by_rank) {
    answers.ranks.push_back({key.first, key.second, std::move(workers)});
  }
  return answers;
}

Answers send_command(const fs::path& run, const markers::ControlCommand& command, Nanos timeout) {
  PendingCommand pending(run, command, timeout);
  for (;; std::this_thread::sleep_for(30ms)) {
    if (auto answers = pending.poll()) return std::move(*answers);
  }
}

}  // namespace jobwatt::views
