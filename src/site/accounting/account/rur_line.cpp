#include "site/accounting/account/rur_line.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace jobwatt::site {
namespace {

constexpr auto nowhere = std::string_view::npos;

/// Removes "LABEL VALUE," from the front.
std::optional<std::string_view> take_labelled(std::string_view& text, std::string_view label) {
  text = trim(text);
  const auto comma = text.find(',');
  if (!text.starts_with(label) || comma == nowhere) return std::nullopt;
  const std::string_view value = trim(text.substr(label.size(), comma - label.size()));
  text.remove_prefix(comma + 1);
  return value;
}

/// The command's name is its user's to choose and is not quoted, so it may hold what looks like a
/// plugin's record. The real one comes last.
void find_plugin(std::string_view rest, RurLine& line) {
  constexpr std::string_view marker = " plugin:";
  std::size_t name_end = rest.rfind(marker);
  std::size_t plugin_start = name_end + marker.size();
  if (name_end == nowhere) {
    for (const char* early : {" taskstats [", " energy [", " timestamp APP_START"}) {
      const auto found = rest.rfind(early);
      if (found != nowhere && (name_end == nowhere || found > name_end)) name_end = found;
    }
    if (name_end == nowhere) return;
    plugin_start = name_end;
  }
  line.cmdname = trim(rest.substr(0, name_end));
  if (line.cmdname.ends_with(',')) line.cmdname.remove_suffix(1);
  rest.remove_prefix(plugin_start);
  line.plugin = take_word(rest);
  line.payload = trim(rest);
}

}  // namespace

bool RurLine::is_meant(std::string_view line) {
  return contains(line, "uid:") && contains(line, "apid:");
}

std::optional<RurLine> RurLine::parse(std::string_view line) {
  const auto start = line.find("uid:");
  if (start == nowhere) return std::nullopt;
  std::string_view rest = line.substr(start);
  const auto uid = parse_integer<std::uint32_t>(take_labelled(rest, "uid:").value_or(""));
  const auto apid = take_labelled(rest, "apid:");
  const auto jobid = take_labelled(rest, "jobid:");
  constexpr std::string_view name_label = "cmdname:";
  rest = trim(rest);
  if (!uid || !apid || apid->empty() || !jobid || !rest.starts_with(name_label))
    return std::nullopt;
  RurLine parsed{.prefix = line.substr(0, start), .uid = *uid, .apid = *apid, .jobid = *jobid};
  find_plugin(rest.substr(name_label.size()), parsed);
  return parsed;
}

std::optional<std::string_view> RurLine::value(std::string_view key) const {
  const auto is_quote = [&](std::size_t at) {
    return at < payload.size() && (payload[at] == '"' || payload[at] == '\'');
  };
  for (auto at = payload.find(key, 1); at != nowhere; at = payload.find(key, at + 1)) {
    if (!is_quote(at - 1) || !is_quote(at + key.size())) continue;
    std::string_view rest = trim(payload.substr(at + key.size() + 1));
    // In a dict a comma follows a value, such as a process that is called "utime".
    if (!rest.starts_with(payload.starts_with('{') ? ':' : ',')) continue;
    rest = trim(rest.substr(1));
    if (rest.starts_with('[')) return rest.substr(1, rest.find(']') - 1);
    if (rest.starts_with('"') || rest.starts_with('\'')) {
      return rest.substr(1, rest.find(rest.front(), 1) - 1);
    }
    return trim(rest.substr(0, rest.find_first_of(",]}")));
  }
  return std::nullopt;
}

std::optional<double> RurLine::number(std::string_view key) const {
  auto text = value(key);
  if (!text || *text == "null" || *text == "None") return std::nullopt;
  if (text->ends_with('L')) text->remove_suffix(1);  // Python 2's long
  const auto parsed = parse_real(*text);
  if (parsed && std::abs(*parsed) < 1e30) return parsed;
  throw BadRurLine(
      fmt::format(R"({} is "{}", which is no number)", key, printable(text->substr(0, 40))));
}

}  // namespace jobwatt::site
