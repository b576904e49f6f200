#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

#include "views/http/server.hpp"
#include "views/live/server/run_index.hpp"
#include "views/live/server/serve.hpp"
#include "views/live/target.hpp"
#include "views/live/tokens.hpp"

namespace jobwatt::views::live {

/// The thread that follows the runs, and answers queries about them in between. Nodes that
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
  std::map<std::string, CachedResponse> cache_;  ///< Costly answers, for other viewers of the same.
  std::mutex mutex_;
  std::condition_variable arrival_;
  std::deque<PendingQuery> queries_;
};

/// Decides who may ask what, and passes each request to the thread that it belongs on.
class Router : public http::Handler {
 public:
  Router(const ServeOptions& options, const DataFolder& folder, const Tokens& tokens,
         QueryWorker& query_worker)
      : options_(options), folder_(folder), tokens_(tokens), query_worker_(query_worker) {}

  std::variant<std::size_t, http::Response> admit(const http::Request& request) override;
  void answer(http::Request request, http::Reply reply) override;
  http::Response refusal(int status, std::string_view why) override;

 private:
  enum class Route { none, page, server, view, control, forwarding };

  Route route_of(const RequestTarget& target) const;
  const PageFile* page_file(const RequestTarget& target) const;
  Access access_of(const http::Request& request) const;
  http::Response page(const http::Request& request, const RequestTarget& target) const;
  http::Response take_delivery(const RequestTarget& target, std::string_view bytes) const;
  void send_control(std::string run, std::string body, const http::Reply& reply);

  const ServeOptions& options_;
  const DataFolder& folder_;
  const Tokens& tokens_;
  QueryWorker& query_worker_;
  std::atomic<int> pending_commands_ = 0;
};

}  // namespace jobwatt::views::live
