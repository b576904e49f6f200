#include "formats/paraver/task_ticks.hpp"

#include <fmt/format.h>

namespace jobwatt::formats::paraver {

void TaskTicks::change(std::int64_t type, int threads, Instant now) {
  if (type == 0) return;
  SeriesSums& sums = all_sums_[type];
  sums.settle(now);
  sums.running += threads;
  if (threads > 0) ++sums.calls;
  any_.settle(now);
  busy_threads_ += threads;
  any_.running = busy_threads_ > 0 ? 1 : 0;
}

void TaskTicks::run_until(Instant end) {
  for (const TaskEdge* edge = edges_.peek(); edge != nullptr && trace_.begin + edge->time < end;
       edges_.pop(), edge = edges_.peek()) {
    const Instant now = trace_.begin + edge->time;
    change(std::exchange(types_[edge->thread], edge->type), -1, now);
    change(edge->type, 1, now);
  }
  if (end <= trace_.end) return;
  for (const auto& [thread, type] : std::exchange(types_, {})) change(type, -1, trace_.end);
}

recording::ProcessMarks TaskTicks::take(Instant now, recording::Marks* names) {
  any_.settle(now);
  // The time with any task running is known exactly, so there is no need for sampled moments.
  recording::ProcessMarks news{.busiest = std::exchange(any_.time, {}),
                               .unmarked_moments = ~std::uint64_t{0}};
  for (auto& [type, sums] : all_sums_) {
    sums.settle(now);
    const recording::PathUse use{0, std::exchange(sums.calls, 0), std::exchange(sums.time, {})};
    if (!names) continue;
    if (paths_.size() >= recording::max_names_per_node && !paths_.contains(type)) {
      if (!std::exchange(is_past_limit_, true))
        names->problems.push_back(recording::too_many_names());
      continue;
    }
    const std::uint32_t path = paths_.try_emplace(type, paths_.size() + 1).first->second;
    news.uses.emplace_back(use).path = path;
    if (names->paths.contains(path)) continue;
    const auto name = label_.values.find(type);
    names->paths[path].region =
        name == label_.values.end() ? fmt::format("{} {}", label_.name, type) : name->second;
  }
  std::erase_if(all_sums_, [](const auto& entry) { return entry.second.running == 0; });
  return news;
}

void TaskTicks::add_tick(analysis::Span span, recording::Marks& marks) {
  run_until(span.begin);
  take(span.begin, nullptr);
  run_until(span.end);
  recording::ProcessMarks news = take(span.end, &marks);
  if (!news.uses.empty()) marks.ticks.push_back({span.begin, span.end, {std::move(news)}});
}

}  // namespace jobwatt::formats::paraver
