#include "views/live/target.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace jobwatt::views::live {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

std::string url_decoded(std::string_view text) {
  if (text.empty()) return {};  // to curl, a length of 0 means up to the first NUL
  int length = 0;
  const CurlText decoded(
      curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &length), curl_free);
  return {decoded.get(), static_cast<std::size_t>(length)};
}

}  // namespace

std::string url_encoded(std::string_view text) {
  if (text.empty()) return {};
  return CurlText(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free)
      .get();
}

RequestTarget::RequestTarget(std::string_view text) {
  const std::size_t mark = std::min(text.find('?'), text.size());
  for (const std::string_view part : split(text.substr(0, mark), '/')) {
    if (!part.empty()) path.push_back(url_decoded(part));
  }
  std::string parameters(text.substr(std::min(mark + 1, text.size())));
  std::ranges::replace(parameters, '+', ' ');
  for (const std::string_view parameter : split(parameters, '&')) {
    const std::size_t equals = parameter.find('=');
    if (equals == std::string_view::npos) continue;
    query[url_decoded(parameter.substr(0, equals))] = url_decoded(parameter.substr(equals + 1));
  }
}

std::string RequestTarget::text(std::string_view parameter) const {
  const auto entry = query.find(parameter);
  return entry == query.end() ? "" : entry->second;
}

std::optional<std::int64_t> RequestTarget::number(std::string_view parameter, std::int64_t least,
                                                  std::int64_t most) const {
  const std::string given = text(parameter);
  if (given.empty()) return std::nullopt;
  const std::optional<std::int64_t> value = parse_integer(given);
  if (value >= least && value <= most) return value;
  throw UsageError(fmt::format(R"({} cannot be "{}"; it takes a whole number from {} to {})",
                               parameter, printable(given), least, most));
}

}  // namespace jobwatt::views::live
