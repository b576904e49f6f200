#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "views/top/sheet.hpp"

namespace jobwatt::views::top {

using History = std::vector<std::optional<double>>;

struct FeedRequest {
  Place place;
  std::map<Trend, std::size_t> trends;  ///< Those on the screen, with their widths.

  bool operator==(const FeedRequest&) const = default;
};

struct FeedState {
  std::optional<live::RunView> run;
  std::optional<Place> place;  ///< Of the sheet.
  Sheet sheet;
  std::map<Trend, History> histories;
  std::string problem;  ///< Why the rest is not up to date.
};

/// Polls the run on a thread of its own, so that the keys work while a server or a file system
/// does not answer.
class Feed {
 public:
  Feed(std::unique_ptr<live::RunSource> source, Nanos period);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  void set_request(const FeedRequest& request);
  /// What has come since the last call, if anything does within that time.
  std::optional<FeedState> take(Nanos timeout);
  /// For how long the current poll has gone unanswered.
  Nanos delay() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace jobwatt::views::top
