#include "recording/json_payloads.hpp"

#include <algorithm>
#include <array>
#include <concepts>
#include <limits>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "recording/frame.hpp"

namespace jobwatt::recording {
namespace {

using nlohmann::json;

/// Beyond any pid or count of ranks, and leaves room for sums.
constexpr int largest_int = 100'000'000;
/// With this, no reading and no total is infinite.
constexpr double largest_scale = 1e30;

// Each `fields` names the keys of one struct, for writing and for reading alike.

void fields(RunInfo& run, auto&& field) {
  field("id", run.id);
  field("name", run.name);
  field("command", run.command);
  field("launcher", run.launcher);
  field("cluster", run.cluster);
  field("job_id", run.job_id);
  field("array_task", run.array_task);
  field("restart", run.restart);
  field("ranks", run.ranks);
  field("nodes", run.nodes);
  field("node_list", run.node_list);
  field("scope", run.scope);
  field("uid", run.uid);
  field("apid", run.apid);
  field("het_job", run.het_job);
  field("het_components", run.het_components);
  field("tags", run.tags);
}

void fields(PowerCurve& curve, auto&& field) {
  field("idle_watts", curve.idle_watts);
  field("full_watts", curve.full_watts);
  field("exponent", curve.exponent);
  field("smt_weight", curve.smt_weight);
  field("range", curve.range);
  field("covers_node", curve.covers_node);
  field("tdp_watts", curve.tdp_watts);
  field("basis", curve.basis);
}

void fields(NodeInfo& node, auto&& field) {
  field("host", node.host);
  field("boot_id", node.boot_id);
  field("kernel", node.kernel);
  field("cpu_model", node.cpu_model);
  field("cpus", node.cpus);
  field("sockets", node.sockets);
  field("memory_bytes", node.memory_bytes);
  field("gpus_installed", node.gpus_installed);
  field("allocated_cpus", node.allocated_cpus);
  field("allocated_gpus", node.allocated_gpus);
  field("measured", node.measured);
  field("cores", node.cores);
  field("power_curve", node.power_curve);
  field("allocated_memory_bytes", node.allocated_memory_bytes);
}

void fields(ProcessIdentity& process, auto&& field) {
  field("pid", process.pid);
  field("start_ticks", process.start_ticks);
  field("pid_namespace", process.pid_namespace);
}

void fields(Header& header, auto&& field) {
  field("version", header.version);
  field("run", header.run);
  field("node", header.node);
  field("sampler", header.sampler);
  field("settings", header.settings);
  field("chosen_settings", header.chosen_settings);
}

void fields(Device& device, auto&& field) {
  field("source", device.source);
  field("name", device.name);
  field("kind", device.kind);
  field("model", device.model);
  field("within", device.within);
  field("includes_dram", device.includes_dram);
  field("includes_gpus_of", device.includes_gpus_of);
  field("preference", device.preference);
}

void fields(Series& series, auto&& field) {
  field("source", series.source);
  field("device", series.device);
  field("quantity", series.quantity);
  field("unit", series.unit);
  field("scale", series.scale);
  field("counter", series.is_counter);
  field("range", series.range);
  field("limit", series.limit);
  field("update_period_ns", series.update_period);
  field("period_ns", series.period);
  field("window_ns", series.window);
  field("zero_when_asleep", series.zero_when_asleep);
}

void fields(Anchor& anchor, auto&& field) {
  field("time_ns", anchor.time);
  field("unix_ns", anchor.wall);
  field("monotonic_ns", anchor.monotonic);
  field("ahead_of_storage_ns", anchor.ahead_of_storage);
}

void fields(Usage& usage, auto&& field) {
  field("cpu_s", usage.cpu_s);
  field("max_rss_bytes", usage.max_rss_bytes);
  field("read_bytes", usage.read_bytes);
  field("written_bytes", usage.written_bytes);
}

void fields(TaskTotals& tasks, auto&& field) {
  field("user_us", tasks.user_us);
  field("system_us", tasks.system_us);
  field("max_rss_bytes", tasks.max_rss_bytes);
  field("read_bytes", tasks.read_bytes);
  field("written_bytes", tasks.written_bytes);
  field("minor_faults", tasks.minor_faults);
  field("major_faults", tasks.major_faults);
  field("endings", tasks.endings);
  field("dumped_core", tasks.dumped_core);
}

void fields(ExecutionEnd& end, auto&& field) {
  field("time_ns", end.time);
  field("lost", end.lost);
  field("exit_code", end.exit_code);
  field("signal", end.signal);
  field("usage", end.usage);
  field("tasks", end.tasks);
}

void fields(Execution& execution, auto&& field) {
  field("key", execution.key);
  field("role", execution.role);
  field("pid", execution.pid);
  field("launch", execution.launch);
  field("rank", execution.rank);
  field("round", execution.round);
  field("warmup", execution.warmup);
  field("enclosed", execution.enclosed);
  field("device", execution.device);
  field("begin_ns", execution.begin);
  field("end", execution.end);
}

void fields(GpuUse& use, auto&& field) {
  field("stay", use.execution);
  field("devices", use.devices);
}

void fields(Notice& notice, auto&& field) {
  field("code", notice.code);
  field("message", notice.message);
}

void fields(MemoryState& memory, auto&& field) {
  field("kib", memory.kib);
  field("huge_pages", memory.huge_pages);
  field("free_blocks", memory.free_blocks);
  field("page_bytes", memory.page_bytes);
}

void fields(Closed& closed, auto&& field) {
  field("time_ns", closed.time);
  field("abandoned", closed.abandoned);
  field("memory", closed.memory);
}

void fields(WorkerReport& worker, auto&& field) {
  field("rank", worker.rank);
  field("core", worker.core);
  field("state", worker.state);
}

void fields(ControlEvent& control_event, auto&& field) {
  field("time_ns", control_event.time);
  field("request", control_event.request);
  field("command", control_event.command);
  field("workers", control_event.workers);
}

// In the order of Event's alternatives, and of Role's values.
constexpr std::array<std::string_view, std::variant_size_v<Event>> event_types{
    "anchor", "stay", "gpu-use", "notice", "closed", "steering"};
constexpr std::array<std::string_view, 4> role_names{"command", "nested", "watch", "found"};

template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept ListOfStructs = std::same_as<T, std::vector<typename T::value_type>> &&
                        std::is_aggregate_v<typename T::value_type>;
template <class T>
concept TimePoint = requires(T time) { time.time_since_epoch(); };

template <class T>
json to_value(const T& value) {
  if constexpr (Optional<T>) {
    return value ? to_value(*value) : json();
  } else if constexpr (TimePoint<T>) {
    return value.time_since_epoch().count();
  } else if constexpr (std::same_as<T, Nanos>) {
    return value.count();
  } else if constexpr (std::same_as<T, DeviceKind>) {
    return to_string(value);
  } else if constexpr (std::same_as<T, Role>) {
    return role_names[static_cast<std::size_t>(value)];
  } else if constexpr (ListOfStructs<T>) {
    json list = json::array();
    for (const auto& each : value) list.push_back(to_value(each));
    return list;
  } else if constexpr (std::is_aggregate_v<T>) {
    json object = json::object();
    // Nothing is changed: `fields` takes a reference only because it also serves the reader.
    fields(const_cast<T&>(value), [&](const char* key, const auto& member) {
      if (json item = to_value(member); !item.is_null()) object[key] = std::move(item);
    });
    return object;
  } else {
    return value;
  }
}

DeviceKind device_kind_named(std::string_view name) {
  for (int i = 0; i <= static_cast<int>(DeviceKind::platform); ++i) {
    if (to_string(static_cast<DeviceKind>(i)) == name) return static_cast<DeviceKind>(i);
  }
  return DeviceKind::other;
}

[[noreturn]] void refuse_payload(const std::string& why) {
  throw json::other_error::create(0, why, nullptr);
}

json parse_payload(std::string_view payload) try {
  return json::parse(shallow_json(payload));
} catch (const Error& error) {
  refuse_payload(error.what());
}

/// The library would cast a real of any size.
std::int64_t integer_in(const json& item, std::int64_t least, std::int64_t most) {
  if (!item.is_number_integer()) refuse_payload("a number is not whole");
  return std::clamp(item.get<std::int64_t>(), least, most);
}

template <class T>
concept Map = std::same_as<T, std::map<std::string, typename T::mapped_type>>;

/// A key that is absent keeps its default.
template <class T>
void from_value(const json& item, T& value) {
  if constexpr (Optional<T>) {
    from_value(item, value.emplace());
  } else if constexpr (TimePoint<T> || std::same_as<T, Nanos>) {
    // A wall clock that is far out must not cost the rest of the frame.
    const Nanos least = TimePoint<T> ? earliest_time : -latest_time;
    value = T(Nanos(integer_in(item, least.count(), latest_time.count())));
  } else if constexpr (std::same_as<T, DeviceKind>) {
    value = device_kind_named(item.get<std::string>());
  } else if constexpr (std::same_as<T, Role>) {
    const auto* name = std::ranges::find(role_names, item.get<std::string>());
    value =
        name == role_names.end() ? Role::node_only : static_cast<Role>(name - role_names.begin());
  } else if constexpr (std::same_as<T, int>) {
    value = static_cast<int>(integer_in(item, -largest_int, largest_int));
  } else if constexpr (std::integral<T> && !std::same_as<T, bool>) {
    value = static_cast<T>(integer_in(item, 0, std::numeric_limits<T>::max()));
  } else if constexpr (Map<T>) {
    for (const auto& [key, each] : item.items()) from_value(each, value[key]);
  } else if constexpr (ListOfStructs<T> || std::same_as<T, std::vector<std::int64_t>>) {
    for (const json& each : item) from_value(each, value.emplace_back());
  } else if constexpr (std::is_aggregate_v<T>) {
    fields(value, [&](const char* key, auto& member) {
      const auto found = item.find(key);
      if (found != item.end() && !found->is_null()) from_value(*found, member);
    });
  } else {
    item.get_to(value);
  }
}

template <std::size_t... index>
std::optional<Event> event_of_type(std::string_view type, std::index_sequence<index...> /*all*/) {
  std::optional<Event> event;
  ((type == event_types[index] ? void(event.emplace(std::in_place_index<index>)) : void()), ...);
  return event;
}

}  // namespace

std::string encode_description(const Description& description) {
  json object{{"format", recording_format}, {"devices", json::array()}, {"series", json::array()}};
  if (description.header) object["header"] = to_value(*description.header);
  for (const Device& device : description.devices) object["devices"].push_back(to_value(device));
  for (const auto& [id, series] : description.series) {
    object["series"].emplace_back(to_value(series))["id"] = static_cast<std::uint32_t>(id);
  }
  return json_text(object);
}

std::string encode_events(std::span<const Event> events) {
  json list = json::array();
  for (const Event& event : events) {
    list.push_back(std::visit([](const auto& held) { return to_value(held); }, event));
    list.back()["type"] = event_types[event.index()];
  }
  return json_text(list);
}

std::optional<Description> decode_description(std::string_view payload) try {
  const json object = parse_payload(payload);
  if (const auto format = integer_in(object.at("format"), 0, largest_int);
      format > recording_format) {
    throw Error(fmt::format("it has format {} and this jobwatt reads up to {}; use a newer jobwatt",
                            format, recording_format));
  }
  Description description;
  if (object.contains("header")) from_value(object["header"], description.header);
  for (const json& item : object.at("devices"))
    from_value(item, description.devices.emplace_back());
  for (const json& item : object.at("series")) {
    Series& series =
        description.series[static_cast<SeriesId>(integer_in(item.at("id"), 0, UINT32_MAX))];
    from_value(item, series);
    if (series.scale < 0 || series.scale > largest_scale) return std::nullopt;
  }
  return description;
} catch (const json::exception&) {
  return std::nullopt;
}

std::optional<std::vector<Event>> decode_events(std::string_view payload) try {
  std::vector<Event> events;
  for (const json& item : parse_payload(payload)) {
    auto event = event_of_type(item.at("type").get<std::string>(),
                               std::make_index_sequence<event_types.size()>());
    if (!event) continue;
    std::visit([&](auto& held) { from_value(item, held); }, *event);
    events.push_back(std::move(*event));
  }
  return events;
} catch (const json::exception&) {
  return std::nullopt;
}

}  // namespace jobwatt::recording
