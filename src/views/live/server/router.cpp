#include "views/live/server/router.hpp"

#include <climits>
#include <functional>
#include <thread>

#include <fmt/format.h>

#include "base/ids.hpp"
#include "base/text.hpp"
#include "views/live/run_source.hpp"
#include "views/live/server/ingest.hpp"
#include "views/live/view_json.hpp"

namespace jobwatt::views::live {
namespace {

constexpr std::size_t largest_delivery_bytes = 1U << 20;
constexpr std::size_t largest_command_bytes = 4U << 10;
constexpr int most_pending_commands = 16;
constexpr double longest_timeout_s = 600;
constexpr std::size_t most_queries = 512;
constexpr Nanos longest_cached = 500ms;
constexpr Nanos longest_answering = 100ms;

constexpr std::string_view json_type = "application/json";

/// Its header fields keep other sites' pages, and caches, away from it.
http::Response response_with(std::string body, std::string_view content_type = json_type,
                             int status = 200) {
  http::Response response{status,
                          content_type,
                          std::make_shared<const std::string>(std::move(body)),
                          {{"Cache-Control", "no-store"},
                           {"X-Content-Type-Options", "nosniff"},
                           {"Cross-Origin-Resource-Policy", "same-origin"}}};
  if (content_type.starts_with("text/html")) {
    response.fields.emplace_back("Referrer-Policy", "same-origin");
    response.fields.emplace_back("Content-Security-Policy",
                                 "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
                                 "frame-ancestors 'none'");
  }
  if (status == 401) response.fields.emplace_back("WWW-Authenticate", R"(Bearer realm="jobwatt")");
  return response;
}

http::Response refusal_with(int status, std::string_view why) {
  return response_with(to_json_text(Refusal{std::string(why)}), json_type, status);
}

/// What `answer` returns, or the refusal that goes with what it throws.
http::Response response_or_refusal(const std::function<http::Response()>& answer) try {
  return answer();
} catch (const NotFound& error) {
  return refusal_with(404, error.what());
} catch (const UsageError& error) {
  return refusal_with(400, error.what());
} catch (const std::exception& error) {
  return refusal_with(500, error.what());
}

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

/// A browser sends Origin with every request except a page's GET from its own site.
bool is_from_another_site(const http::Request& request) {
  const std::string origin = lower_case(request.origin);
  const std::string host = lower_case(request.host);
  return !origin.empty() && origin != "http://" + host && origin != "https://" + host;
}

http::Response forward_command(const fs::path& run, std::string_view body) {
  const auto request = from_json_text<ControlRequest>(body);
  const markers::ControlCommand command = markers::parse_command(request.command);
  const double timeout_s = request.timeout_s.value_or(to_seconds(default_timeout));
  if (timeout_s <= 0 || timeout_s > longest_timeout_s) {
    throw UsageError(
        fmt::format("the timeout must be above 0 and at most {} s", longest_timeout_s));
  }
  try {
    return response_with(to_json_text(views::send_command(run, command, from_seconds(timeout_s))));
  } catch (const Error& error) {
    return refusal_with(403, error.what());
  }
}

}  // namespace

void QueryWorker::ask(std::string target, http::Reply reply) {
  const std::lock_guard lock(mutex_);
  if (queries_.size() >= most_queries) {
    reply(refusal_with(503, "the server is too busy; ask again"));
    return;
  }
  queries_.push_back({std::move(target), std::move(reply)});
  arrival_.notify_one();
}

http::Response QueryWorker::answer(const std::string& target) {
  std::erase_if(cache_, [](const auto& cached) { return passed(cached.second.until); });
  if (const auto cached = cache_.find(target); cached != cache_.end())
    return cached->second.response;
  const Deadline began = after(0s);
  http::Response response = response_or_refusal([&] {
    const RequestTarget parts(target);
    if (parts.path.front() == "metrics") {
      return response_with(metrics_text(run_index_), "text/plain; version=0.0.4; charset=utf-8");
    }
    const auto path = std::span(parts.path).subspan(3);
    if (path.empty()) return response_with(to_json_text(run_index_.list()));
    return response_with(view_of(run_index_.find(path.front()), path.subspan(1), parts));
  });
  const Nanos took = after(0s) - began;
  if (took > 1ms) cache_[target] = {response, after(std::min(50 * took, longest_cached))};
  return response;
}

void QueryWorker::work() {
  for (;;) {
    const Deadline due = run_index_.do_due_work();
    std::unique_lock lock(mutex_);
    arrival_.wait_until(lock, due, [this] { return !queries_.empty(); });
    // Neither viewers nor recordings may starve the other.
    for (const Deadline end = after(longest_answering); !queries_.empty() && !passed(end);) {
      const PendingQuery query = std::move(queries_.front());
      queries_.pop_front();
      lock.unlock();
      query.reply(answer(query.target));
      lock.lock();
    }
  }
}

const PageFile* Router::page_file(const RequestTarget& target) const {
  const auto file = std::ranges::find(options_.page, '/' + join(target.path, "/"), &PageFile::path);
  return file == options_.page.end() ? nullptr : &*file;
}

Router::Route Router::route_of(const RequestTarget& target) const {
  const std::vector<std::string>& path = target.path;
  if (path.size() == 1 && path[0] == "metrics") return Route::view;
  if (path.size() < 3 || path[0] != "api" || path[1] != "v1") {
    return page_file(target) ? Route::page : Route::none;
  }
  if (path.size() == 3 && path[2] == "server") return Route::server;
  if (path[2] != "runs") return Route::none;
  if (path.size() == 5 && path[4] == "control") return Route::control;
  return path.size() == 6 && path[4] == "recordings" ? Route::forwarding : Route::view;
}

Access Router::access_of(const http::Request& request) const {
  std::string_view credentials = request.authorization;
  if (lower_case(take_word(credentials)) != "bearer") return Access::none;
  return tokens_.access_with(trim(credentials));
}

/// A browser cannot send a bearer token for the page itself, and a cookie would reach every other
/// port of the host. So the files, which hold no data, go to anyone: with a refusal, the page still
/// loads, and uses the token that it has kept or asks for one.
http::Response Router::page(const http::Request& request, const RequestTarget& target) const {
  const PageFile& file = *page_file(target);
  const bool is_admitted = file.path != "/" || access_of(request) == Access::full ||
                           tokens_.access_with(target.text("token")) == Access::full;
  return response_with(std::string(file.content), file.content_type, is_admitted ? 200 : 401);
}

std::variant<std::size_t, http::Response> Router::admit(const http::Request& request) {
  if (is_from_another_site(request)) return refusal(403, "another site's page may not ask this");
  const RequestTarget target(request.target);
  const Route route = route_of(target);
  const Access access = access_of(request);
  if (access == Access::none && (route != Route::page || !request.authorization.empty())) {
    return refusal(401, request.authorization.empty()
                            ? R"(this needs the server's token, as "Authorization: Bearer TOKEN")"
                            : "the token is not this server's");
  }
  if (route != Route::forwarding && access == Access::forwarding) {
    return refusal(403, "this token can only forward recordings");
  }
  if (route == Route::none)
    return refusal(404, "there is no such route; the API is under /api/v1/");
  const bool posts = route == Route::control || route == Route::forwarding;
  if (posts ? request.method != "POST" : request.method != "GET" && request.method != "HEAD") {
    http::Response response = refusal(405, posts ? "this takes POST" : "this takes GET");
    response.fields.emplace_back("Allow", posts ? "POST" : "GET, HEAD");
    return response;
  }
  if (route == Route::forwarding) return largest_delivery_bytes;
  return posts ? largest_command_bytes : 0;
}

http::Response Router::take_delivery(const RequestTarget& target, std::string_view bytes) const {
  if (!folder_.only_run.empty() && target.path[3] != folder_.only_run) {
    return refusal_with(403, "this server shows only run " + folder_.only_run);
  }
  const std::optional<std::int64_t> offset = target.number("offset", 0, INT64_MAX);
  if (!offset) throw UsageError("the offset is missing");
  const Delivery delivery{
      target.path[3], target.path[5], static_cast<std::uint64_t>(*offset), bytes,
      target.text("requests") == "end" ? INT64_MAX : target.number("requests", 0, INT64_MAX)};
  const Receipt receipt = accept_delivery(folder_.path, delivery);
  return response_with(to_json_text(receipt), json_type,
                       receipt.length < delivery.offset ? 409 : 200);
}

void Router::send_control(std::string run, std::string body, const http::Reply& reply) {
  if (pending_commands_ >= most_pending_commands) {
    reply(refusal(503, "too many commands are waiting for their answers; ask again"));
    return;
  }
  try {
    std::thread([this, run = std::move(run), body = std::move(body), reply] {
      reply(response_or_refusal([&] { return forward_command(folder_.run(run), body); }));
      --pending_commands_;
    }).detach();
    ++pending_commands_;
  } catch (const std::system_error& error) {  // login nodes limit threads
    reply(refusal(503, error.what()));
  }
}

void Router::answer(http::Request request, http::Reply reply) {
  const RequestTarget target(request.target);
  const Route route = route_of(target);
  if (route == Route::view) {
    query_worker_.ask(std::move(request.target), std::move(reply));
  } else if (route == Route::control) {
    send_control(target.path[3], std::move(request.body), reply);
  } else {
    reply(response_or_refusal([&] {
      if (route == Route::forwarding) return take_delivery(target, request.body);
      if (route == Route::page) return page(request, target);
      return response_with(to_json_text(ServerView{std::string(version()), options_.grid}));
    }));
  }
}

http::Response Router::refusal(int status, std::string_view why) {
  return refusal_with(status, why);
}

}  // namespace jobwatt::views::live
