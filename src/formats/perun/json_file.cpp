#include "formats/perun/json_file.hpp"

#include <cmath>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/input_limits.hpp"
#include "base/text.hpp"
#include "report/json_parts.hpp"

namespace jobwatt::perun {
namespace {

/// Python writes these words for numbers that are none, and no JSON parser takes them.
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

double number_from(const Json& json) { return json.is_null() ? unknown : json.get<double>(); }

std::vector<double> numbers_from(const Json& json) {
  std::vector<double> numbers;
  for (const Json& each : json.get_ref<const Json::array_t&>())
    numbers.push_back(number_from(each));
  return numbers;
}

Measure measure_from(const Json& json) {
  return {json.at("unit").get<std::string>(),  number_from(json.at("mag")),
          json.at("dtype").get<std::string>(), number_from(json.at("min")),
          number_from(json.at("max")),         number_from(json.at("fill"))};
}

Metric metric_from(const Json& json) {
  const auto number = [&](const char* name) { return number_from(json.at(name)); };
  const Measure measure = measure_from(json.at("metric_md"));
  if (json.contains("value")) return {measure, number("value"), json.at("agg").get<std::string>()};
  return {.measure = measure,
          .value = number("mean"),
          .statistics = {{number("sum"), number("std"), number("min"), number("max")}}};
}

/// A node has them in an object, and a region in an array.
Metrics metrics_from(const Json& json) {
  Metrics metrics;
  for (const Json& each : json) metrics[each.at("type").get<std::string>()] = metric_from(each);
  return metrics;
}

RawData raw_data_from(const Json& json) {
  const auto column = [&](const char* values, const char* measure) {
    return Column{measure_from(json.at(measure)), numbers_from(json.at(values))};
  };
  RawData raw{column("timesteps", "t_md"), column("values", "v_md")};
  if (has_member(json, "alt_values")) raw.counter = column("alt_values", "alt_v_md");
  raw.check();
  return raw;
}

Region region_from(const Json& json) {
  Region region{.calls = metric_from(json.at("runs_per_rank")),
                .metrics = metrics_from(json.at("metrics"))};
  for (const auto& [rank, edges] : json.at("raw_data").items()) {
    region.edges[parse_rank(rank)] = numbers_from(edges);
  }
  return region;
}

// NOLINTNEXTLINE(misc-no-recursion): perun's tree has six levels
Node node_from(const Json& json, const std::string& name, int above) try {
  Node node{.id = json.at("id").get<std::string>(),
            .level = level_below(above, number_from(json.at("type"))),
            .metrics = metrics_from(json.at("metrics"))};
  for (const auto& [entry, value] : json.at("metadata").items()) {
    if (value.is_string() || value.is_null()) {
      node.metadata[entry] = value.is_null() ? "" : value.get<std::string>();
    } else {
      node.metadata[entry] = value.dump();
    }
  }
  if (has_member(json, "deviceType")) node.device_type = json.at("deviceType").get<std::string>();
  if (has_member(json, "raw_data")) node.raw = raw_data_from(json.at("raw_data"));
  if (has_member(json, "regions")) {
    for (const auto& [id, region] : json.at("regions").items()) {
      node.regions[id] = region_from(region);
    }
  }
  const Json& nodes = json.at("nodes");
  for (const auto& [id, child] : (nodes.is_array() ? nodes.at(0) : nodes).items()) {
    node.nodes.push_back(node_from(child, id, static_cast<int>(node.level)));
  }
  return node;
} catch (const std::exception& error) {
  throw Error(fmt::format("{}: {}", printable(name), printable(error.what())));
}

Json number_json(double value, const Measure& measure) {
  if (!measure.is_whole() || !(value >= 0)) return value;
  return value >= 0x1p64 ? UINT64_MAX : static_cast<std::uint64_t>(value);
}

Json column_json(const Column& column) {
  return array_of(column.values, [&](double value) { return number_json(value, column.measure); });
}

Json measure_json(const Measure& measure) {
  return Object()
      .add("unit", measure.unit)
      .add("mag", measure.magnitude)
      .add("dtype", measure.dtype)
      .add("min", number_json(measure.min, measure))
      .add("max", number_json(measure.max, measure))
      .add("fill", number_json(measure.fill, measure))
      .done();
}

Json metric_json(const std::string& type, const Metric& metric) {
  const auto number = [&](double value) { return number_json(value, metric.measure); };
  Object object = Object().add("type", type).add("metric_md", measure_json(metric.measure));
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
      .add("t_md", measure_json(raw.timesteps.measure))
      .add("v_md", measure_json(raw.values.measure))
      .add("alt_values", raw.counter ? column_json(*raw.counter) : Json())
      .add("alt_v_md", raw.counter ? measure_json(raw.counter->measure) : Json())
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

std::string one_line(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace

Node parse_json(std::string text) try {
  return node_from(Json::parse(shallow_json(with_null_for_nan(std::move(text)))), "the application",
                   0);
} catch (const Json::exception& error) {
  throw Error(printable(error.what()));
}

// NOLINTNEXTLINE(misc-no-recursion): perun's tree has six levels
void write_json(const Node& node, const Output& out) {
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

}  // namespace jobwatt::perun
