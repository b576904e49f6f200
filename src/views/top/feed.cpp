#include "views/top/feed.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace jobwatt::views::top {
namespace {

/// The last seconds while the run goes on; all of it afterwards.
History history_of(const Trend& trend, std::size_t width, bool is_over,
                   live::RunSource& source) try {
  const live::Plot plot =
      source.plot({.key = trend.key,
                   .view = trend.view,
                   .by = trend.thread ? live::Level::thread : live::Level::job,
                   .span = is_over ? live::TimeRange::whole : live::TimeRange::recent,
                   .host = trend.host,
                   .rank = trend.rank,
                   .limit = live::most_plot_lines,
                   .points = std::clamp<std::size_t>(width, 2, live::most_plot_points)});
  const auto line = std::ranges::find(plot.lines, trend.thread, &live::PlotLine::thread);
  return line == plot.lines.end() ? History() : line->values;
} catch (const Error&) {
  return {};  // it has no readings yet; a lost server shows at the next poll
}

void poll_run(const FeedRequest& request, live::RunSource& source, FeedState& state) try {
  source.refresh();
  state.run = source.run();
  state.sheet = sheet_at(request.place, *state.run, source);
  state.place = request.place;
  state.problem.clear();
  state.histories.clear();
  for (const auto& [trend, width] : request.trends) {
    state.histories[trend] = history_of(trend, width, is_over(state.run->state), source);
  }
} catch (const std::exception& error) {
  state.problem = error.what();
}

}  // namespace

struct Feed::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  FeedRequest request;
  std::optional<FeedState> fresh;
  std::optional<Deadline> polling_since;
  bool closed = false;

  void follow(live::RunSource& source, Nanos period) {
    FeedState state;
    std::unique_lock lock(mutex);
    while (!closed) {
      const FeedRequest served = request;
      const Deadline due = after(period);
      polling_since = after(0s);
      lock.unlock();
      poll_run(served, source, state);
      lock.lock();
      polling_since.reset();
      fresh = state;
      changed.notify_all();
      const bool is_loading = state.problem.empty() && state.run->loaded < 1;
      changed.wait_until(lock, is_loading ? after(10ms) : std::max(due, after(50ms)),
                         [&] { return closed || request != served; });
    }
  }
};

Feed::Feed(std::unique_ptr<live::RunSource> source, Nanos period)
    : shared_(std::make_shared<Shared>()) {
  // Never joined: it may hang.
  std::thread([shared = shared_, own = std::move(source), period] {
    shared->follow(*own, period);
  }).detach();
}

Feed::~Feed() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->closed = true;
  shared_->changed.notify_all();
}

void Feed::set_request(const FeedRequest& request) {
  const std::scoped_lock lock(shared_->mutex);
  if (request == shared_->request) return;
  shared_->request = request;
  shared_->changed.notify_all();
}

std::optional<FeedState> Feed::take(Nanos timeout) {
  std::unique_lock lock(shared_->mutex);
  shared_->changed.wait_for(lock, timeout, [&] { return shared_->fresh.has_value(); });
  return std::exchange(shared_->fresh, std::nullopt);
}

Nanos Feed::delay() const {
  const std::scoped_lock lock(shared_->mutex);
  return shared_->polling_since ? after(0s) - *shared_->polling_since : 0s;
}

}  // namespace jobwatt::views::top
