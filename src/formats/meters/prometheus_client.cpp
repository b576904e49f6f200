#include "formats/meters/prometheus_client.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include <fmt/format.h>

#include "base/certificates.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace jobwatt::formats::meters {
namespace {

constexpr std::size_t largest_answer_bytes = std::size_t{1} << 29;

std::size_t append_answer(const char* bytes, std::size_t /*one*/, std::size_t count,
                          std::string* body) {
  if (body->size() + count > largest_answer_bytes) return 0;
  body->append(bytes, count);
  return count;
}

}  // namespace

std::vector<PrometheusSeries> parse_prometheus_answer(std::string_view body) try {
  const auto answer = nlohmann::json::parse(shallow_json(body));
  if (answer.at("status") != "success")
    throw Error("Prometheus says: " + printable(answer.value("error", "").substr(0, 300)));
  std::vector<PrometheusSeries> all;
  for (const nlohmann::json& entry : answer.at("data").at("result")) {
    PrometheusSeries series{entry.at("metric")};
    for (const nlohmann::json& sample : entry.at("values")) {
      const double seconds = std::clamp(sample.at(0).get<double>(), 0.0, 4e9);
      series.readings.push_back({WallTime(std::llround(seconds * 1000) * 1ms),
                                 parse_real(sample.at(1).get<std::string>())});
    }
    std::ranges::stable_sort(series.readings, {}, &MeterReading::time);
    if (series.readings.size() > 1) all.push_back(std::move(series));
  }
  return all;
} catch (const nlohmann::json::exception&) {
  throw Error(fmt::format(R"(the answer is not that of Prometheus: "{}")",
                          printable(trim(body.substr(0, 100)))));
}

std::vector<PrometheusSeries> query_prometheus(std::string url, const std::string& tls_ca,
                                               const std::string& query, WallTime time) {
  if (contains(url, "@"))
    throw UsageError(
        "the URL of --prometheus holds a password, which ps would show; put it in ~/.netrc");
  if (!url.starts_with("http://") && !url.starts_with("https://"))
    throw UsageError("--prometheus takes a URL such as http://monitor:9090");
  while (url.ends_with('/')) url.pop_back();
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                 curl_easy_cleanup);
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(curl.get(), query.c_str(), 0), curl_free);
  const std::string form =
      fmt::format("query={}&time={:.3f}", escaped.get(), to_seconds(time.time_since_epoch()));
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(curl.get(), option, value);
  };
  std::string body;
  std::array<char, CURL_ERROR_SIZE> failure{};
  set(CURLOPT_URL, (url + "/api/v1/query").c_str());
  set(CURLOPT_POSTFIELDS, form.c_str());
  set(CURLOPT_PROXY, "");  // only the address that was named is contacted
  set(CURLOPT_NETRC, static_cast<long>(CURL_NETRC_OPTIONAL));
  set(CURLOPT_ACCEPT_ENCODING, "");
  set(CURLOPT_CONNECTTIMEOUT, 10L);
  set(CURLOPT_TIMEOUT, 180L);
  set(CURLOPT_ERRORBUFFER, failure.data());
  set(CURLOPT_WRITEFUNCTION, append_answer);
  set(CURLOPT_WRITEDATA, &body);
  if (const std::string file = trusted_certificates(tls_ca); !file.empty())
    set(CURLOPT_CAINFO, file.c_str());
  try {
    const CURLcode result = curl_easy_perform(curl.get());
    if (result != CURLE_OK)
      throw Error(result == CURLE_WRITE_ERROR ? "its answer has over 512 MiB" : failure.data());
    return parse_prometheus_answer(body);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot query {}: {}", printable(url), error.what()));
  }
}

}  // namespace jobwatt::formats::meters
