#include "compat/perun/files/json_file.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace jobwatt::compat::perun {
namespace {

/// Python writes these words for numbers that are not finite, and no JSON parser takes them.
std::string with_null_for_nan(std::string text) {
  if (!contains(text, "NaN") && !contains(text, "Infinity")) return text;
  std::string plain;
  bool quoted = false;
  for (std::string_view rest = text; !rest.empty();) {
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (quoted || !rest.starts_with(word)) continue;
      plain += "null";
      rest.remove_prefix(word.size());
    }
    if (rest.starts_with('"')) quoted = !quoted;
    const std::string_view piece = rest.substr(0, rest.starts_with('\\') ? 2 : 1);
    plain += piece;
    rest.remove_prefix(piece.size());
  }
  return plain;
}

bool has_member(const Json& object, const char* name) {
  return object.contains(name) && !object.at(name).is_null();
}

const Json& member(const Json& object, const char* name) {
  if (!object.contains(name)) throw Error(fmt::format(R"("{}" is missing)", name));
  return object.at(name);
}

void expect(bool holds, const Json& json, const char* wanted) {
  if (holds) return;
  throw Error(fmt::format("{} stands where {} belongs",
                          json.is_primitive() ? json.dump().substr(0, 40) : json.type_name(),
                          wanted));
}

double number_from(const Json& json) {
  expect(json.is_null() || json.is_number(), json, "a number");
  return json.is_null() ? unknown : json.get<double>();
}

double number_in(const Json& object, const char* name) { return number_from(member(object, name)); }

std::string text_in(const Json& object, const char* name) {
  const Json& text = member(object, name);
  expect(text.is_string(), text, "a text");
  return text.get<std::string>();
}

std::vector<double> numbers_from(const Json& json) {
  expect(json.is_array(), json, "a list of numbers");
  std::vector<double> numbers;
  for (const Json& each : json) numbers.push_back(number_from(each));
  return numbers;
}

NumberFormat format_from(const Json& json) {
  return {text_in(json, "unit"),  number_in(json, "mag"), text_in(json, "dtype"),
          number_in(json, "min"), number_in(json, "max"), number_in(json, "fill")};
}

Metric metric_from(const Json& json) {
  const auto number = [&](const char* name) { return number_in(json, name); };
  const NumberFormat format = format_from(member(json, "metric_md"));
  if (json.contains("value")) return {format, number("value"), text_in(json, "agg")};
  return {.format = format,
          .value = number("mean"),
          .statistics = {{number("sum"), number("std"), number("min"), number("max")}}};
}

/// A node has them in an object, and a region in an array.
Metrics metrics_from(const Json& json) {
  Metrics metrics;
  for (const Json& each : json) metrics[text_in(each, "type")] = metric_from(each);
  return metrics;
}

RawData raw_data_from(const Json& json) {
  const auto column = [&](const char* values, const char* format) {
    return RawColumn{format_from(member(json, format)), numbers_from(member(json, values))};
  };
  RawData raw{column("timesteps", "t_md"), column("values", "v_md")};
  if (has_member(json, "alt_values")) raw.counter = column("alt_values", "alt_v_md");
  raw.check();
  return raw;
}

Region region_from(const Json& json) {
  Region region;
  if (has_member(json, "runs_per_rank")) region.calls = metric_from(json.at("runs_per_rank"));
  if (has_member(json, "metrics")) region.metrics = metrics_from(json.at("metrics"));
  // Up to perun 0.6, each is a member of its own.
  for (const char* type : {"runtime", "power", "cpu_util", "gpu_util"}) {
    if (has_member(json, type)) region.metrics[type] = metric_from(json.at(type));
  }
  for (const auto& [rank, edges] : member(json, "raw_data").items()) {
    region.edges[parse_rank(rank)] = numbers_from(edges);
  }
  return region;
}

/// Without the library's own name for the error.
std::string reason_of(const std::exception& error) {
  std::string_view reason = error.what();
  if (reason.starts_with("[json.exception")) reason.remove_prefix(reason.find(' ') + 1);
  return printable(reason);
}

// NOLINTNEXTLINE(misc-no-recursion): perun's tree has six levels
Node node_from(const Json& json, const std::string& name, int above) try {
  Node node{.id = text_in(json, "id"),
            .level = level_below(above, number_in(json, "type")),
            .metrics = metrics_from(member(json, "metrics"))};
  for (const auto& [entry, value] : member(json, "metadata").items()) {
    std::string& text = node.metadata[entry];
    if (!value.is_null()) text = value.is_string() ? value.get<std::string>() : value.dump();
  }
  if (has_member(json, "deviceType")) node.device_type = text_in(json, "deviceType");
  if (has_member(json, "raw_data")) node.raw = raw_data_from(json.at("raw_data"));
  if (has_member(json, "regions")) {
    for (const auto& [id, region] : json.at("regions").items()) {
      node.regions[id] = region_from(region);
    }
  }
  const Json& nodes = member(json, "nodes");
  const bool is_wrapped = nodes.is_array() && !nodes.empty();
  for (const auto& [id, child] : (is_wrapped ? nodes.front() : nodes).items()) {
    node.nodes.push_back(node_from(child, id, static_cast<int>(node.level)));
  }
  return node;
} catch (const std::exception& error) {
  throw Error(fmt::format("{}: {}", printable(name), reason_of(error)));
}

Json number_json(double value, const NumberFormat& format) {
  if (!format.is_whole() || !(value >= 0)) return value;
  return value >= 0x1p64 ? UINT64_MAX : static_cast<std::uint64_t>(value);
}

Json column_json(const RawColumn& column) {
  return array_of(column.values, [&](double value) { return number_json(value, column.format); });
}

Json format_json(const NumberFormat& format) {
  return Object()
      .add("unit", format.unit)
      .add("mag", format.magnitude)
      .add("dtype", format.dtype)
      .add("min", number_json(format.min, format))
      .add("max", number_json(format.max, format))
      .add("fill", number_json(format.fill, format))
      .done();
}

Json metric_json(const std::string& type, const Metric& metric) {
  const auto number = [&](double value) { return number_json(value, metric.format); };
  Object object = Object().add("type", type).add("metric_md", format_json(metric.format));
  if (!metric.statistics) {
    return std::move(object)
        .add("value", number(metric.value))
        .add("agg", metric.aggregation)
        .done();
  }
  return std::move(object)
      .add("sum", number(metric.statistics->sum))
      .add("mean", number(metric.value))
      .add("std", number(metric.statistics->deviation))
      .add("max", number(metric.statistics->max))
      .add("min", number(metric.statistics->min))
      .done();
}

Json raw_data_json(const RawData& raw) {
  return Object()
      .add("timesteps", column_json(raw.timesteps))
      .add("values", column_json(raw.values))
      .add("t_md", format_json(raw.timesteps.format))
      .add("v_md", format_json(raw.values.format))
      .add("alt_values", raw.counter ? column_json(*raw.counter) : Json())
      .add("alt_v_md", raw.counter ? format_json(raw.counter->format) : Json())
      .done();
}

Json region_json(const std::string& id, const Region& region) {
  Json edges = Json::object();
  for (const auto& [rank, times] : region.edges) edges[std::to_string(rank)] = times;
  Json metrics = Json::array();
  for (const auto& [type, metric] : region.metrics) metrics.push_back(metric_json(type, metric));
  return Object()
      .add("id", id)
      .add("raw_data", std::move(edges))
      .add("runs_per_rank", metric_json("n_runs", region.calls))
      .add("metrics", std::move(metrics))
      .done();
}

std::string one_line(const Json& json) { return json_text(json, {.is_ascii = true}); }

}  // namespace

Node parse_json(std::string text) try {
  return node_from(Json::parse(shallow_json(with_null_for_nan(std::move(text)))), "the application",
                   0);
} catch (const Json::exception& error) {
  throw Error(reason_of(error));
}

// NOLINTNEXTLINE(misc-no-recursion): perun's tree has six levels
void write_json(const Node& node, const views::Output& out) {
  Json metadata = Json::object();
  for (const auto& [name, text] : node.metadata) metadata[name] = text;
  Json metrics = Json::object();
  for (const auto& [type, metric] : node.metrics) metrics[type] = metric_json(type, metric);
  Json regions;
  for (const auto& [id, region] : node.regions) regions[id] = region_json(id, region);
  Json own = Object()
                 .add("id", node.id)
                 .add("type", static_cast<int>(node.level))
                 .add("metadata", std::move(metadata))
                 .add("metrics", std::move(metrics))
                 .add("regions", std::move(regions))
                 .add("deviceType", text_or_null(node.device_type))
                 .add("processed", true)
                 .done();
  if (node.raw) own["raw_data"] = raw_data_json(*node.raw);

  // The nodes below follow one by one, so that a large run is never one JSON value.
  std::string text = one_line(own);
  text.pop_back();
  out(text + R"(,"nodes":[{)");
  for (const Node& child : node.nodes) {
    out(fmt::format("{}{}:", &child == node.nodes.data() ? "" : ",", one_line(child.id)));
    write_json(child, out);
  }
  out("}]}");
}

}  // namespace jobwatt::compat::perun
