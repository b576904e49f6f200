#include "views/live/server/query_worker.hpp"

#include <climits>

#include "base/text.hpp"
#include "views/live/server/metrics.hpp"
#include "views/live/server/responses.hpp"
#include "views/live/target.hpp"

namespace jobwatt::views::live {
namespace {

constexpr std::size_t most_questions = 512;
constexpr Nanos longest_kept = 500ms;
constexpr Nanos longest_answering = 100ms;

PlotQuery plot_query(const RequestTarget& target) {
  PlotQuery query{.host = target.text("host")};
  const auto choose = [&]<class Enum>(std::string_view parameter, Enum& choice) {
    const std::string name = target.text(parameter);
    if (!name.empty()) choice = named<Enum>(name, parameter);
  };
  choose("view", query.view);
  choose("by", query.by);
  choose("span", query.span);
  choose("combine", query.combine);
  if (target.query.contains("key")) query.key = target.text("key");
  if (const auto rank = target.number("rank", 0, INT_MAX)) query.rank = static_cast<int>(*rank);
  query.offset = target.number("offset", 0, INT_MAX).value_or(query.offset);
  query.limit = target.number("limit", 1, most_plot_lines).value_or(query.limit);
  query.points = target.number("points", 2, most_plot_points).value_or(query.points);
  return query;
}

/// `path` is what follows the run's id.
std::string view_of(RunSource& run, std::span<const std::string> path,
                    const RequestTarget& target) {
  const auto is = [&](std::string_view part, std::size_t size) {
    return path.size() == size && path.front() == part;
  };
  if (path.empty()) return to_json_text(run.run());
  if (is("nodes", 1)) return to_json_text(NodeList{run.nodes()});
  if (is("nodes", 2)) return to_json_text(run.node(path[1]));
  if (is("ranks", 1)) return to_json_text(RankList{run.ranks(target.text("host"))});
  if (is("keys", 1)) return to_json_text(KeyList{run.keys()});
  if (is("plot", 1)) return to_json_text(run.plot(plot_query(target)));
  if (const auto rank = is("ranks", 2) ? parse_integer<int>(path[1]) : std::nullopt) {
    return to_json_text(run.rank(*rank));
  }
  throw NotFound("there is no such route; a run has nodes, ranks, keys, plot and control");
}

}  // namespace

void QueryWorker::ask(std::string target, http::Reply reply) {
  const std::lock_guard lock(mutex_);
  if (questions_.size() >= most_questions) {
    reply(refusal_with(503, "the server is too busy; ask again"));
    return;
  }
  questions_.push_back({std::move(target), std::move(reply)});
  arrival_.notify_one();
}

http::Response QueryWorker::answer(const std::string& target) {
  std::erase_if(kept_, [](const auto& kept) { return passed(kept.second.until); });
  if (const auto kept = kept_.find(target); kept != kept_.end()) return kept->second.response;
  const Deadline began = after(0s);
  http::Response response = unless_it_fails([&] {
    const RequestTarget parts(target);
    if (parts.path.front() == "metrics") {
      return response_with(metrics_text(run_index_), "text/plain; version=0.0.4; charset=utf-8");
    }
    const auto path = std::span(parts.path).subspan(3);
    if (path.empty()) return response_with(to_json_text(run_index_.list()));
    return response_with(view_of(run_index_.find(path.front()), path.subspan(1), parts));
  });
  const Nanos took = after(0s) - began;
  if (took > 1ms) kept_[target] = {response, after(std::min(50 * took, longest_kept))};
  return response;
}

void QueryWorker::work() {
  for (;;) {
    const Deadline due = run_index_.tend();
    std::unique_lock lock(mutex_);
    arrival_.wait_until(lock, due, [this] { return !questions_.empty(); });
    // Neither viewers nor recordings may starve the other.
    for (const Deadline end = after(longest_answering); !questions_.empty() && !passed(end);) {
      const PendingQuery question = std::move(questions_.front());
      questions_.pop_front();
      lock.unlock();
      question.reply(answer(question.target));
      lock.lock();
    }
  }
}

}  // namespace jobwatt::views::live
