#include "views/live/run_source.hpp"

#include <fmt/format.h>

#include "recording/run_folder.hpp"
#include "views/live/client.hpp"
#include "views/live/follow/followed_run.hpp"
#include "views/live/view_json.hpp"

namespace jobwatt::views::live {
namespace {

/// A run that a server follows.
class RemoteRun : public RunSource {
 public:
  RemoteRun(const std::string& url, const Settings& settings)
      : client_(url, settings), route_(client_.run_route()) {}

  void refresh() override {}
  RunView run() override { return ask<RunView>(""); }
  std::vector<NodeView> nodes() override { return ask<NodeList>("/nodes").nodes; }
  NodeView node(const std::string& host) override {
    return ask<NodeView>("/nodes/" + url_encoded(host));
  }
  std::vector<RankView> ranks(const std::string& host) override {
    return ask<RankList>("/ranks?host=" + url_encoded(host)).ranks;
  }
  RankView rank(int rank) override { return ask<RankView>(fmt::format("/ranks/{}", rank)); }
  std::vector<Key> keys() override { return ask<KeyList>("/keys").keys; }

  Plot plot(const PlotQuery& query) override {
    return ask<Plot>(fmt::format(
        "/plot?key={}&view={}&by={}&span={}&host={}&rank={}&offset={}&limit={}&points={}&combine={"
        "}",
        url_encoded(query.key), name_of(query.view), name_of(query.by), name_of(query.span),
        url_encoded(query.host), query.rank ? std::to_string(*query.rank) : "", query.offset,
        std::min(query.limit, most_plot_lines),
        std::clamp<std::size_t>(query.points, 2, most_plot_points), name_of(query.combine)));
  }

 private:
  template <class Body>
  Body ask(const std::string& part) {
    return from_json_text<Body>(client_.get(route_ + part));
  }

  Client client_;
  std::string route_;
};

}  // namespace

std::unique_ptr<RunSource> open_run(const std::string& place, const Settings& settings) {
  if (is_url(place)) return std::make_unique<RemoteRun>(place, settings);
  auto run =
      std::make_unique<FollowedRun>(fs::canonical(recording::resolve_run(place, settings.out)));
  run->refresh();
  return run;
}

}  // namespace jobwatt::views::live
