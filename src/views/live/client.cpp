#include "views/live/client.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/certificates.hpp"
#include "base/text.hpp"
#include "recording/run_folder.hpp"
#include "views/live/follow/followed_run.hpp"
#include "views/live/run_source.hpp"
#include "views/live/tokens.hpp"
#include "views/live/view_json.hpp"

namespace jobwatt::views::live {
namespace {

constexpr std::size_t largest_answer_bytes = std::size_t{256} << 20;
constexpr long connect_timeout_ms = 3000;

std::size_t keep_answer(char* bytes, std::size_t /*one*/, std::size_t count, void* answer) {
  std::string& body = *static_cast<std::string*>(answer);
  if (body.size() > largest_answer_bytes) return 0;
  body.append(bytes, count);
  return count;
}

std::string viewers_token(const std::string& url) {
  if (auto token = token_in(Environment::current(), token_variable)) return *token;
  throw UsageError(fmt::format(
      R"({} needs a token; set {} to the one that "jobwatt serve" printed or was given)",
      printable(url.substr(0, url.find_first_of("?#"))), token_variable));
}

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
        "/plot?key={}&view={}&by={}&span={}&host={}&rank={}"
        "&offset={}&limit={}&points={}&combine={}",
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

bool is_url(std::string_view place) {
  return place.starts_with("http://") || place.starts_with("https://");
}

std::string Answer::error_text() const try {
  const std::string error = from_json_text<Refusal>(body).error;
  return error.empty() ? fmt::format("status {}", status) : printable(error);
} catch (const UsageError&) {
  return fmt::format(R"(status {}, from something other than "jobwatt serve")", status);
}

struct Client::Session {
  std::string server;  ///< With no slash at its end.
  std::string run;
  std::string authorization;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl{curl_easy_init(), curl_easy_cleanup};
  std::array<char, CURL_ERROR_SIZE> failure{};

  void set(CURLoption option, auto value) const { curl_easy_setopt(curl.get(), option, value); }
  /// A GET if there is no `content_type`.
  Answer exchange(const std::string& route, const char* content_type, std::string_view body,
                  Nanos timeout);
  std::string body_of(Answer answer) const;
};

Answer Client::Session::exchange(const std::string& route, const char* content_type,
                                 std::string_view body, Nanos timeout) {
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> fields(
      curl_slist_append(nullptr, authorization.c_str()), curl_slist_free_all);
  if (content_type) {
    curl_slist_append(fields.get(), fmt::format("Content-Type: {}", content_type).c_str());
    curl_slist_append(fields.get(),
                      "Expect:");  // an older curl would wait a second for "100 Continue"
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(body.size()));
    set(CURLOPT_POSTFIELDS, body.empty() ? "" : body.data());
  } else {
    set(CURLOPT_HTTPGET, 1L);
  }
  Answer answer;
  set(CURLOPT_HTTPHEADER, fields.get());
  set(CURLOPT_URL, fmt::format("{}/api/v1{}", server, route).c_str());
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(timeout / 1ms));
  set(CURLOPT_WRITEDATA, &answer.body);
  failure.front() = '\0';
  if (const CURLcode code = curl_easy_perform(curl.get()); code != CURLE_OK) {
    // The details of these hold a time, and a forwarder tells failures apart by their text.
    const bool is_plain = code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT;
    throw Error(fmt::format(
        "cannot reach {}: {}{}", printable(server),
        is_plain || failure.front() == '\0' ? curl_easy_strerror(code) : failure.data(),
        code == CURLE_PEER_FAILED_VERIFICATION ? "; name its certificate with --tls-ca" : ""));
  }
  long status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  answer.status = static_cast<int>(status);
  return answer;
}

std::string Client::Session::body_of(Answer answer) const {
  if (answer.status == 200) return std::move(answer.body);
  const std::string message = fmt::format("{}: {}", printable(server), answer.error_text());
  if (answer.status == 400) throw UsageError(message);
  if (answer.status == 404) throw NotFound(message);
  throw Error(message);
}

Client::Client(const std::string& url, const Settings& settings, const std::string& token)
    : session_(std::make_unique<Session>()) {
  const RequestTarget target(url.substr(0, url.find('#')));
  if (target.query.contains("token") || (target.path.size() > 1 && contains(target.path[1], "@"))) {
    throw UsageError(
        fmt::format("the URL holds a secret, which ps shows to everyone; leave it out, and set {}",
                    token_variable));
  }
  Session& session = *session_;
  if (!session.curl) throw Error("cannot start libcurl");
  session.server = url.substr(0, std::min(url.find_first_of("?#"), url.find("/api/v1")));
  while (session.server.ends_with('/')) session.server.pop_back();
  const auto runs = std::ranges::find(target.path, "runs");
  session.run =
      contains(url, "/api/v1/runs/") && target.path.end() - runs > 1 ? runs[1] : target.text("run");
  session.authorization = "Authorization: Bearer " + token;
  session.set(CURLOPT_NOSIGNAL, 1L);
  session.set(CURLOPT_PROXY, "");  // a site's proxy to the outside would see the token
  session.set(CURLOPT_CONNECTTIMEOUT_MS, connect_timeout_ms);
  session.set(CURLOPT_ERRORBUFFER, session.failure.data());
  session.set(CURLOPT_WRITEFUNCTION, keep_answer);
  if (const std::string file = trusted_certificates(settings.tls_ca); !file.empty())
    session.set(CURLOPT_CAINFO, file.c_str());
}

Client::Client(const std::string& url, const Settings& settings)
    : Client(url, settings, viewers_token(url)) {}

Client::~Client() = default;

std::string Client::get(const std::string& route) {
  return session_->body_of(session_->exchange(route, nullptr, {}, 10s));
}

std::string Client::post(const std::string& route, std::string_view json, Nanos timeout) {
  return session_->body_of(session_->exchange(route, "application/json", json, timeout));
}

Answer Client::send(const std::string& route, std::string_view bytes, Nanos timeout) {
  return session_->exchange(route, "application/octet-stream", bytes, timeout);
}

std::string Client::run_route() {
  if (session_->run.empty()) {
    const auto list = from_json_text<RunList>(get("/runs"));
    if (list.runs.empty()) throw NotFound(printable(session_->server) + " has no run yet");
    session_->run = list.runs.front().id;
  }
  return "/runs/" + url_encoded(session_->run);
}

Answers send_command(Client& server, const markers::ControlCommand& command, Nanos timeout) {
  const std::string request = to_json_text(ControlRequest{command.text(), to_seconds(timeout)});
  return from_json_text<Answers>(
      server.post(server.run_route() + "/control", request, timeout + 10s));
}

std::unique_ptr<RunSource> open_run(const std::string& place, const Settings& settings) {
  if (is_url(place)) return std::make_unique<RemoteRun>(place, settings);
  auto run =
      std::make_unique<FollowedRun>(fs::canonical(recording::resolve_run(place, settings.out)));
  run->refresh();
  return run;
}

}  // namespace jobwatt::views::live
