#include "compat/perun/files/hdf5_file.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "compat/perun/files/hdf5_object.hpp"

namespace jobwatt::compat::perun {
namespace {

using Access = Hdf5Object::Access;

const std::string& text_attribute(const Metadata& attributes, const char* name) {
  const auto entry = attributes.find(name);
  if (entry == attributes.end()) throw Error(fmt::format(R"(the attribute "{}" is missing)", name));
  return entry->second;
}

double number_attribute(const Metadata& attributes, const char* name) {
  return parse_real(text_attribute(attributes, name)).value_or(unknown);
}

NumberFormat format_in(const Metadata& attributes) {
  return {text_attribute(attributes, "unit"),        number_attribute(attributes, "mag"),
          text_attribute(attributes, "dtype"),       number_attribute(attributes, "valid_min"),
          number_attribute(attributes, "valid_max"), number_attribute(attributes, "fill")};
}

Metric metric_in(const Metadata& attributes) {
  const auto number = [&](const char* name) { return number_attribute(attributes, name); };
  if (attributes.contains("value")) {
    return {format_in(attributes), number("value"), text_attribute(attributes, "agg_type")};
  }
  return {.format = format_in(attributes),
          .value = number("mean"),
          .statistics = {{number("sum"), number("std"), number("min"), number("max")}}};
}

Metrics metrics_in(const Hdf5Object& folder, const std::vector<std::string>& other_members = {}) {
  Metrics metrics;
  for (const std::string& name : folder.members()) {
    if (std::ranges::count(other_members, name) > 0) continue;
    const Metadata attributes = folder.open(name).attributes();
    metrics[text_attribute(attributes, "type")] = metric_in(attributes);
  }
  return metrics;
}

RawData raw_data_in(const Hdf5Object& group) {
  const auto column = [&](const char* name) {
    const Hdf5Object dataset = group.open(name);
    return RawColumn{format_in(dataset.attributes()), dataset.values()};
  };
  RawData raw{column("timesteps"), column("values")};
  if (group.has("alt_values")) raw.counter = column("alt_values");
  raw.check();
  return raw;
}

std::map<std::string, Region> regions_in(const Hdf5Object& folder) {
  std::map<std::string, Region> regions;
  for (const std::string& name : folder.members()) {
    const Hdf5Object group = folder.open(name);
    Region& region = regions[text_attribute(group.attributes(), "id")];
    // Up to perun 0.6, the metrics lie beside the region's other members.
    region.metrics = group.has("metrics") ? metrics_in(group.open("metrics"))
                                          : metrics_in(group, {"raw_data", "N_RUNS"});
    region.calls = metric_in(group.open("N_RUNS").attributes());
    const Hdf5Object ranks = group.open("raw_data");
    for (const std::string& rank : ranks.members()) {
      region.edges[parse_rank(rank)] = ranks.open(rank).values();
    }
  }
  return regions;
}

// NOLINTNEXTLINE(misc-no-recursion): perun's tree has six levels
Node node_in(const Hdf5Object& parent, const std::string& name, int above, TreeLevel deepest) try {
  const Hdf5Object group = parent.open(name);
  Node node{.id = name, .metadata = group.attributes()};
  if (group.has("metrics")) node.metrics = metrics_in(group.open("metrics"));
  node.level = level_below(above, number_attribute(node.metadata, "type"));
  node.device_type = node.text("device_type");
  node.metadata.erase("type");
  node.metadata.erase("device_type");
  if (deepest == TreeLevel::sensor) {
    if (group.has("raw_data")) node.raw = raw_data_in(group.open("raw_data"));
    if (group.has("regions")) node.regions = regions_in(group.open("regions"));
  }
  if (node.level >= deepest) return node;
  const Hdf5Object children = group.open("nodes");
  for (const std::string& child : children.members()) {
    node.nodes.push_back(node_in(children, child, static_cast<int>(node.level), deepest));
  }
  return node;
} catch (const Error& error) {
  throw Error(fmt::format("{}: {}", printable(name), error.what()));
}

std::string top_group(const Hdf5Object& file) {
  const std::vector<std::string> names = file.members();
  if (names.size() != 1) throw Error("it does not hold exactly one application, as perun's do");
  return names.front();
}

void put_format(const Hdf5Object& object, const NumberFormat& format) {
  object.set("unit", format.unit);
  object.set("mag", format.magnitude, "float64");
  object.set("dtype", format.dtype);
  object.set("valid_min", format.min, format.dtype);
  object.set("valid_max", format.max, format.dtype);
  object.set("fill", format.fill, format.dtype);
}

void put_metric(const Hdf5Object& parent, const std::string& type, const Metric& metric) {
  const Hdf5Object group = parent.add_group(safe_name(metric_name(type)));
  const std::string& dtype = metric.format.dtype;
  put_format(group, metric.format);
  group.set("type", type);
  if (!metric.statistics) {
    group.set("agg_type", metric.aggregation);
    group.set("value", metric.value, dtype);
    return;
  }
  group.set("sum", metric.statistics->sum, dtype);
  group.set("mean", metric.value, dtype);
  group.set("std", metric.statistics->deviation, dtype);
  group.set("min", metric.statistics->min, dtype);
  group.set("max", metric.statistics->max, dtype);
}

void put_metrics(const Hdf5Object& group, const Metrics& metrics) {
  group.remove("metrics");
  const Hdf5Object folder = group.add_group("metrics");
  for (const auto& [type, metric] : metrics) put_metric(folder, type, metric);
}

void put_raw_data(const Hdf5Object& group, const RawData& raw) {
  const auto put = [&](const char* name, const RawColumn& column) {
    put_format(group.add_dataset(name, column.values, column.format.dtype), column.format);
  };
  put("timesteps", raw.timesteps);
  put("values", raw.values);
  if (raw.counter) put("alt_values", *raw.counter);
}

/// Two names may be the same once they are safe.
Hdf5Object add_named_group(const Hdf5Object& parent, const std::string& id) {
  std::string name = safe_name(id);
  while (parent.has(name)) name += '_';
  return parent.add_group(name);
}

void put_regions(const Hdf5Object& folder, const std::map<std::string, Region>& regions) {
  for (const auto& [id, region] : regions) {
    const Hdf5Object group = add_named_group(folder, id);
    group.set("id", id);
    group.set_true("processed");
    put_metric(group, "n_runs", region.calls);
    put_metrics(group, region.metrics);
    const Hdf5Object ranks = group.add_group("raw_data");
    for (const auto& [rank, edges] : region.edges) {
      ranks.add_dataset(std::to_string(rank), edges, "float64");
    }
  }
}

void put_figures(const Hdf5Object& group, const Node& node) {
  for (const auto& [name, text] : node.metadata) group.set(name, text);
  group.set("type", static_cast<int>(node.level), "int64");
  if (!node.device_type.empty()) group.set("device_type", node.device_type);
  put_metrics(group, node.metrics);
}

// NOLINTNEXTLINE(misc-no-recursion): perun's tree has six levels
std::size_t size_of_tree(const Node& node) {
  std::size_t size = 1;
  for (const Node& child : node.nodes) size += size_of_tree(child);
  return size;
}

// NOLINTNEXTLINE(misc-no-recursion)
void put_node(const Hdf5Object& parent, const Node& node, ProgressBar& progress,
              std::size_t& written) {
  progress.show(written++);
  const Hdf5Object group = add_named_group(parent, node.id);
  put_figures(group, node);
  const Hdf5Object children = group.add_group("nodes");
  for (const Node& child : node.nodes) put_node(children, child, progress, written);
  if (node.raw) put_raw_data(group.add_group("raw_data"), *node.raw);
  if (node.level == TreeLevel::round) put_regions(group.add_group("regions"), node.regions);
}

void put_tree(const Hdf5Object& parent, const Node& top) {
  ProgressBar progress("Writing HDF5", size_of_tree(top));
  std::size_t written = 0;
  put_node(parent, top, progress, written);
}

}  // namespace

bool is_perun_hdf5(const fs::path& path) try {
  const Hdf5Object file = Hdf5Object::file(path, Access::read);
  const Hdf5Object top = file.open(top_group(file));
  return top.has("nodes") && top.has("metrics");
} catch (const Error&) {
  return false;
}

Node read_hdf5(const fs::path& path, TreeLevel deepest) {
  const Hdf5Object file = Hdf5Object::file(path, Access::read);
  return node_in(file, top_group(file), 0, deepest);
}

void create_hdf5(const fs::path& path, const Node& app) {
  const Hdf5Object file = Hdf5Object::file(path, Access::create);
  put_tree(file, app);
  file.flush();
}

void update_hdf5(const fs::path& path, const Node& app, const std::vector<Node>& runs) {
  const Hdf5Object file = Hdf5Object::file(path, Access::change);
  const Hdf5Object top = file.open(top_group(file));
  put_figures(top, app);
  const Hdf5Object children = top.open("nodes");
  for (const Node& run : runs) {
    children.remove(run.id);
    put_tree(children, run);
  }
  file.flush();
}

}  // namespace jobwatt::compat::perun
