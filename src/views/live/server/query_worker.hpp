#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

#include "views/http/server.hpp"
#include "views/live/server/run_index.hpp"

namespace jobwatt::views::live {

/// The thread that follows the runs, and answers questions about them in between. Nodes that
/// forward never wait for it.
class QueryWorker {
 public:
  explicit QueryWorker(DataFolder folder) : run_index_(std::move(folder)) {}

  /// From any thread. `target` is /metrics or lies under /api/v1/runs.
  void ask(std::string target, http::Reply reply);
  [[noreturn]] void work();

 private:
  struct PendingQuery {
    std::string target;
    http::Reply reply;
  };
  struct CachedResponse {
    http::Response response;
    Deadline until;
  };

  http::Response answer(const std::string& target);

  RunIndex run_index_;
  std::map<std::string, CachedResponse> kept_;  ///< Costly answers, for other viewers of the same.
  std::mutex mutex_;
  std::condition_variable arrival_;
  std::deque<PendingQuery> questions_;
};

}  // namespace jobwatt::views::live
