#include "site/accounting/spool/job_record.hpp"

#include <pwd.h>

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "settings/currencies.hpp"

namespace jobwatt::site {
namespace {

using RecordJson = nlohmann::json;

constexpr int record_format = 1;
constexpr std::array<std::string_view, 3> route_names{"site", "run", "rur"};
/// PostgreSQL refuses to index a long text.
constexpr std::size_t longest_text = 256;

constexpr auto text_keys = std::to_array<std::pair<const char*, std::string JobRecord::*>>(
    {{"cluster", &JobRecord::cluster},
     {"job_id", &JobRecord::job_id},
     {"array_task", &JobRecord::array_task},
     {"het_job", &JobRecord::het_job},
     {"user", &JobRecord::user},
     {"account", &JobRecord::account},
     {"partition", &JobRecord::partition},
     {"name", &JobRecord::name},
     {"advice", &JobRecord::advice},
     {"currency", &JobRecord::currency}});

constexpr auto flag_keys = std::to_array<std::pair<const char*, bool JobRecord::*>>(
    {{"whole", &JobRecord::whole},
     {"assumed_factors", &JobRecord::assumed_factors},
     {"incomplete", &JobRecord::incomplete}});

std::string storable(std::string_view text) {
  if (text.size() > longest_text) {
    std::size_t length = longest_text;
    while (length > 0 && (text[length] & 0xC0) == 0x80) --length;
    text = text.substr(0, length);
  }
  return printable(text);
}

RecordJson encode_figures(const Figures& figures, const std::optional<WallSpan>& time) {
  RecordJson json = RecordJson::object();
  for (const FigureColumn& column : figure_columns) {
    const auto& value = figures.*column.member;
    if (value && std::isfinite(*value)) json[column.name] = *value;
  }
  if (figures.joules) {
    json["basis"] = figures.energy().basis();
    json["covers"] = format_coverage(figures.covers);
  }
  if (time) json["time"] = {time->start, time->end};
  return json;
}

template <class Value>
std::optional<Value> optional_at(const RecordJson& json, const char* key) {
  const auto entry = json.find(key);
  return entry == json.end() ? std::nullopt : std::optional(entry->get<Value>());
}

Figures decode_figures(const RecordJson& json) {
  Figures figures{.covers = parse_coverage(json.value("covers", ""))};
  for (const FigureColumn& column : figure_columns) {
    figures.*column.member = optional_at<double>(json, column.name);
  }
  set_basis(figures, json.value("basis", ""));
  return figures;
}

std::optional<WallSpan> decode_time(const RecordJson& json) {
  const auto time = json.find("time");
  if (time == json.end()) return std::nullopt;
  return WallSpan{time->at(0), time->at(1)};
}

RecordJson claim_json(const NodeClaim& claim) {
  RecordJson json{{"boot_id", claim.boot_id}};
  for (const auto& [shared, gpu_joules] : claim.slices) {
    json["slices"].push_back(
        {shared.begin_s, shared.end_s, shared.part, shared.least_part, shared.joules, gpu_joules});
  }
  if (!claim.gpus.empty()) json["gpus"] = claim.gpus;
  return json;
}

NodeClaim claim_in(const RecordJson& json) {
  NodeClaim claim{.boot_id = storable(json.at("boot_id").get<std::string>()),
                  .gpus = json.value("gpus", std::map<std::string, double>())};
  for (const RecordJson& slice : json.at("slices")) {
    claim.slices.push_back(
        {{slice.at(0), slice.at(1), slice.at(2), slice.at(3), slice.at(4)}, slice.at(5)});
  }
  if (claim.slices.empty()) throw Error("it is damaged (a claim to a node has no time)");
  return claim;
}

RecordJson encode_node_part(const NodePart& part) {
  RecordJson json = encode_figures(part.figures, part.time);
  if (part.first_execution != 0) json["first_execution"] = part.first_execution;
  for (const NodeClaim& claim : part.claims) json["claims"].push_back(claim_json(claim));
  return json;
}

NodePart decode_node_part(const RecordJson& json) {
  NodePart part{decode_time(json).value_or(WallSpan{}), decode_figures(json),
                json.value("first_execution", std::uint64_t{0})};
  if (const auto claims = json.find("claims"); claims != json.end()) {
    for (const RecordJson& claim : *claims) part.claims.push_back(claim_in(claim));
  }
  return part;
}

[[noreturn]] void throw_damaged(const RecordJson::exception& error) {
  throw Error(fmt::format("it is damaged ({})", printable(error.what())));
}

RecordJson encode_record(const JobRecord& record) {
  RecordJson json = encode_figures(record.figures, record.time);
  json["format"] = record_format;
  json["route"] = to_string(record.route);
  json["parts"] = record.parts;
  json["uid"] = record.uid;
  json["node_count"] = record.node_count;
  for (const auto& [key, member] : text_keys) {
    if (!(record.*member).empty()) json[key] = record.*member;
  }
  for (const auto& [key, member] : flag_keys) {
    if (record.*member) json[key] = true;
  }
  if (!record.tags.empty()) json["tags"] = record.tags;
  if (record.restart) json["restart"] = *record.restart;
  if (record.hardware_joules) json["hardware_joules"] = *record.hardware_joules;
  for (const auto& [host, part] : record.nodes) json["nodes"][host] = encode_node_part(part);
  return json;
}

JobRecord decode_record(const RecordJson& json) {
  const auto* route = std::ranges::find(route_names, json.at("route").get<std::string>());
  if (json.at("format") != record_format || route == route_names.end()) {
    throw Error("a later release of jobwatt wrote it");
  }
  JobRecord record{.route = static_cast<Route>(route - route_names.begin()),
                   .parts = json.at("parts"),
                   .restart = optional_at<int>(json, "restart"),
                   .time = decode_time(json),
                   .uid = json.at("uid"),
                   .figures = decode_figures(json),
                   .node_count = json.at("node_count"),
                   .hardware_joules = optional_at<double>(json, "hardware_joules")};
  for (const auto& [key, member] : text_keys) record.*member = storable(json.value(key, ""));
  record.currency = currency_code(record.currency);
  for (const auto& [key, member] : flag_keys) record.*member = json.value(key, false);
  for (const auto& [name, value] : json.value("tags", Tags()))
    record.tags[storable(name)] = storable(value);
  if (const auto nodes = json.find("nodes"); nodes != json.end()) {
    for (const auto& [host, part] : nodes->items()) {
      record.nodes[storable(host)] = decode_node_part(part);
    }
  }
  return record;
}

std::string name_of_user(std::int64_t uid) {
  // A directory server may take milliseconds, and a log has millions of lines.
  thread_local std::map<std::int64_t, std::string> known;
  const auto [entry, is_new] = known.try_emplace(uid, std::to_string(uid));
  if (!is_new) return entry->second;
  passwd user{};
  passwd* found = nullptr;
  std::vector<char> room(1U << 16);
  ::getpwuid_r(static_cast<uid_t>(uid), &user, room.data(), room.size(), &found);
  if (found) entry->second = user.pw_name;
  return entry->second;
}

}  // namespace

std::string_view to_string(Route route) { return route_names.at(static_cast<std::size_t>(route)); }

double WallSpan::gap_to(const WallSpan& other) const {
  return std::max(start, other.start) - std::min(end, other.end);
}

void WallSpan::extend(const WallSpan& other) {
  start = std::min(start, other.start);
  end = std::max(end, other.end);
}

std::string array_job_of(std::string_view array_task, std::string_view job_id) {
  if (!array_task.empty()) return std::string(array_task.substr(0, array_task.find('_')));
  return std::string(contains(job_id, "[") ? job_id.substr(0, job_id.find('[')) : "");
}

std::string plain_job_id(std::string_view id) {
  id = id.substr(0, std::min(id.find('.'), id.find("[]")));
  const auto plus = id.find('+');
  if (plus == std::string_view::npos) return std::string(id);
  const auto first = parse_integer<std::uint32_t>(id.substr(0, plus));
  const auto offset = parse_integer<std::uint32_t>(id.substr(plus + 1));
  return first && offset ? std::to_string(std::uint64_t{*first} + *offset) : std::string(id);
}

std::string key_without_job(std::string_view apid) { return "apid-" + std::string(apid); }

void JobRecord::set_job(std::string_view cluster_name, std::string_view id, std::string_view apid) {
  const bool is_alone = (id.empty() || id == "0") && !apid.empty();
  const auto dot = id.find('.');
  job_id = is_alone ? key_without_job(apid) : id.substr(0, dot);
  cluster = dot == std::string_view::npos ? cluster_name : id.substr(dot + 1);
  // Site mode numbers the steps of job 7 from 7000001.
  whole = is_alone || apid.empty() || apid == "0" || apid == job_id + "000000";
  if (!apid.empty()) parts = {std::string(apid)};
}

void JobRecord::set_user(std::int64_t id, std::string_view known_name) {
  uid = id;
  user = known_name.empty() ? name_of_user(id) : known_name;
}

std::string encode_records(std::span<const JobRecord> records) {
  std::string lines;
  for (const JobRecord& record : records) {
    lines += json_text(encode_record(record));
    lines += '\n';
  }
  return lines;
}

std::vector<JobRecord> decode_records(std::string_view lines) try {
  std::vector<JobRecord> records;
  while (!lines.empty())
    records.push_back(decode_record(RecordJson::parse(shallow_json(take_line(lines)))));
  return records;
} catch (const RecordJson::exception& error) {
  throw_damaged(error);
}

std::string encode_claim(const NodeClaim& claim) { return json_text(claim_json(claim)); }

NodeClaim decode_claim(std::string_view line) try {
  return claim_in(RecordJson::parse(shallow_json(line)));
} catch (const RecordJson::exception& error) {
  throw_damaged(error);
}

}  // namespace jobwatt::site
