#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "settings/settings.hpp"
#include "views/live/views.hpp"

namespace jobwatt::views::live {

/// There is no such run, node, rank or key, or not yet.
class NotFound : public Error {
 public:
  using Error::Error;
};

/// A run to look at, in a folder or on a server. Every call throws Error, and may work again later.
class RunSource {
 public:
  virtual ~RunSource() = default;

  /// Takes in what is new, for a fraction of a second at most; see `RunView::loaded`.
  virtual void refresh() = 0;

  virtual RunView run() = 0;
  virtual std::vector<NodeView> nodes() = 0;
  /// With its devices and counters.
  virtual NodeView node(const std::string& host) = 0;
  /// Of one node, or with an empty name of all.
  virtual std::vector<RankView> ranks(const std::string& host) = 0;
  /// With its threads.
  virtual RankView rank(int rank) = 0;
  virtual std::vector<Key> keys() = 0;
  /// Throws UsageError for a view or a level that the key does not have.
  virtual Plot plot(const PlotQuery& query) = 0;
};

/// `place` is a RUN, as `report` takes it, or a server's URL. Throws Error.
std::unique_ptr<RunSource> open_run(const std::string& place, const Settings& settings);

}  // namespace jobwatt::views::live
