#include "views/live/view_json.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "views/live/view_text.hpp"
#include "views/report/json_parts.hpp"

namespace jobwatt::views::live {
namespace {

auto names_for(Activity /*any*/) {
  return std::array{"running", "silent", "finished", "interrupted"};
}
auto names_for(Level /*any*/) { return std::array{"job", "node", "rank", "thread"}; }
auto names_for(Measure /*any*/) { return std::array{"value", "rate", "per-joule"}; }
auto names_for(TimeRange /*any*/) { return std::array{"recent", "whole"}; }
auto names_for(Combination /*any*/) { return std::array{"sum", "mean"}; }

/// A text that is null where it is empty.
struct OrNull {
  std::string& text;
};

// Each body names its fields once, for writing and for reading.
// clang-format off
void fields(ShareView& v, auto&& f) {
  bool is_unresolved = v.energy.is_unresolved();
  f("energy", v.energy); f("watts", v.watts); f("too_small_to_resolve", is_unresolved);
}
void fields(DeviceView& v, auto&& f) {
  f("source", v.source); f("name", v.name); f("kind", v.kind); f("key", v.key);
  f("counted", v.counted); f("watts", v.watts); f("energy", v.energy);
}
void fields(RegionView& v, auto&& f) {
  f("name", v.name); f("key", v.key); f("calls", v.calls); f("duration_s", v.duration_s);
  f("threads", v.threads); f("energy", v.energy); f("job_share", v.job_share);
}
void fields(CounterView& v, auto&& f) {
  f("name", v.name); f("key", v.key); f("value", v.value); f("per_second", v.per_second);
  f("per_joule", v.per_joule);
}
void fields(ThreadView& v, auto&& f) { f("thread", v.thread); f("counters", v.counters); }
void fields(RankView& v, auto&& f) {
  f("rank", v.rank); f("host", v.host); f("busy_cpus", v.busy_cpus);
  f("memory_bytes", v.memory_bytes); f("counters", v.counters); f("threads", v.threads);
}
void fields(NodeView& v, auto&& f) {
  f("host", v.host); f("state", v.state); f("silent_s", v.silent_s); f("duration_s", v.duration_s);
  f("watts", v.watts); f("energy", v.energy); f("ranks", v.ranks); f("devices", v.devices);
  f("counters", v.counters); f("job_share", v.job_share);
}
void fields(analysis::Warning& v, auto&& f) {
  f("code", v.code); f("host", OrNull{v.host}); f("message", v.message);
}
void fields(CommandView& v, auto&& f) { f("time_s", v.time_s); f("command", v.command); }
void fields(RunEntry& v, auto&& f) {
  f("id", v.id); f("name", OrNull{v.name}); f("job_id", OrNull{v.job_id});
  f("started_at", OrNull{v.started_at}); f("state", v.state); f("duration_s", v.duration_s);
  f("watts", v.watts); f("energy", v.energy); f("node_count", v.node_count);
  f("exit_code", v.exit_code); f("signal", v.signal); f("job_share", v.job_share);
  f("is_shared", v.is_shared);
}
void fields(KeyFigure& v, auto&& f) { f("label", v.label); f("value", v.value); f("note", v.note); }
void fields(WarningGroup& v, auto&& f) { f("text", v.text); f("more", v.more); }
void fields(FindingView& v, auto&& f) {
  f("code", v.code); f("message", v.message); f("at_stake", v.at_stake);
}
void fields(RunView& v, auto&& f) {
  fields(static_cast<RunEntry&>(v), f);
  f("command", v.command); f("mean_watts", v.mean_watts); f("silent_nodes", v.silent_nodes);
  f("missing_nodes", v.missing_nodes); f("rank_count", v.rank_count);
  f("start_unix_s", v.start_unix_s); f("allows_control", v.allows_control);
  f("parked_workers", v.parked_workers); f("worker_changes", v.worker_changes);
  f("control", v.control);
  f("loaded", v.loaded); f("devices", v.devices);
  f("regions", v.regions); f("counters", v.counters); f("warnings", v.warnings);
  f("power_now", v.power_now); f("key_figures", v.key_figures);
  f("warning_groups", v.warning_groups); f("advice", v.advice);
}
void fields(Key& v, auto&& f) {
  f("key", v.key); f("name", v.name); f("group", v.group); f("unit", v.unit); f("views", v.views);
  f("levels", v.levels);
}
void fields(PlotLine& v, auto&& f) {
  f("host", OrNull{v.host}); f("rank", v.rank); f("thread", v.thread); f("now", v.now);
  f("values", v.values);
}
void fields(Plot& v, auto&& f) {
  f("key", v.key); f("view", v.view); f("by", v.by); f("unit", v.unit);
  f("start_unix_s", v.start_unix_s); f("step_s", v.step_s); f("line_count", v.line_count);
  f("combine", v.combine); f("lines", v.lines);
}
void fields(Grid& v, auto&& f) { f("rows", v.rows); f("columns", v.columns); }
void fields(ServerView& v, auto&& f) { f("version", v.version); f("grid", v.grid); }
void fields(RunList& v, auto&& f) { f("runs", v.runs); f("loading", v.loading); }
void fields(NodeList& v, auto&& f) { f("nodes", v.nodes); }
void fields(RankList& v, auto&& f) { f("ranks", v.ranks); }
void fields(KeyList& v, auto&& f) { f("keys", v.keys); }
void fields(Refusal& v, auto&& f) { f("error", v.error); }
void fields(ControlRequest& v, auto&& f) { f("command", v.command); f("timeout_s", v.timeout_s); }
void fields(Receipt& v, auto&& f) {
  f("length", v.length); f("requests", v.requests); f("requests_end", v.requests_end);
}
void fields(recording::WorkerReport& v, auto&& f) { f("core", v.core); f("state", v.state); }
void fields(RankAnswer& v, auto&& f) {
  f("rank", v.rank); f("host", v.host); f("workers", v.workers);
}
void fields(Answers& v, auto&& f) {
  bool complete = v.complete();
  f("complete", complete); f("unanswered", v.unanswered); f("ranks", v.ranks);
}
// clang-format on

template <class Value>
concept Optional = std::same_as<Value, std::optional<typename Value::value_type>>;
template <class Value>
concept List = std::same_as<Value, std::vector<typename Value::value_type>>;

analysis::Energy energy_from(const Json& json) {
  const std::string basis = json.at("basis");
  const auto joules = [&](const char* key, double otherwise) {
    return json.at(key).is_null() ? otherwise : json.at(key).get<double>();
  };
  analysis::Energy energy{.joules = joules("joules", 0),
                          .estimated_joules = joules("estimated_joules", 0),
                          .missing_s = json.at("missing_s"),
                          .measured = basis == "measured" || basis == "mixed",
                          .estimated = basis == "estimated" || basis == "mixed"};
  energy.below_joules = energy.joules - joules("low_joules", energy.joules);
  energy.above_joules = joules("high_joules", energy.joules) - energy.joules;
  for (const analysis::Coverage part :
       {analysis::covers_cpu, analysis::covers_dram, analysis::covers_gpu, analysis::covers_node}) {
    if (std::ranges::count(json.at("covers"), Json(analysis::coverage_names(part).front())) > 0) {
      energy.covers |= part;
    }
  }
  return energy;
}

template <class Value>
Json written(Value& value) {
  if constexpr (std::same_as<Value, OrNull>) {
    return text_or_null(value.text);
  } else if constexpr (std::same_as<Value, analysis::Energy>) {
    return energy_json(value);
  } else if constexpr (std::is_enum_v<Value>) {
    return name_of(value);
  } else if constexpr (Optional<Value>) {
    return value ? written(*value) : Json();
  } else if constexpr (List<Value>) {
    Json array = Json::array();
    for (auto& item : value) array.push_back(written(item));
    return array;
  } else if constexpr (std::is_aggregate_v<Value>) {
    Object object;
    fields(value, [&](const char* key, auto&& field) { object.add(key, written(field)); });
    if constexpr (requires { texts_of(value); }) {
      Object texts;
      for (auto& [key, text] : texts_of(value)) texts.add(key, std::move(text));
      object.add("text", std::move(texts).done());
    }
    return std::move(object).done();
  } else {
    return value;
  }
}

template <class Value>
void read_into(Value& value, const Json& json) {
  if (json.is_null()) return;
  if constexpr (std::same_as<Value, OrNull>) {
    json.get_to(value.text);
  } else if constexpr (std::same_as<Value, analysis::Energy>) {
    value = energy_from(json);
  } else if constexpr (std::is_enum_v<Value>) {
    value = named<Value>(json.get<std::string>(), "a word in it");
  } else if constexpr (Optional<Value>) {
    read_into(value.emplace(), json);
  } else if constexpr (List<Value>) {
    for (const Json& item : json) read_into(value.emplace_back(), item);
  } else if constexpr (std::is_aggregate_v<Value>) {
    if (!json.is_object())
      throw UsageError("an object was expected, and not " + std::string(json.type_name()));
    fields(value, [&](const char* key, auto&& field) {
      if (const auto entry = json.find(key); entry != json.end()) read_into(field, *entry);
    });
    // The counter alone does not say how certain the share is, so this text cannot be made anew.
    if constexpr (std::same_as<Value, CounterView>)
      value.per_joule_text = json.value(Json::json_pointer("/text/per_joule"), "");
  } else {
    json.get_to(value);
  }
}

}  // namespace

std::string_view to_string(Activity activity) { return name_of(activity); }

template <class Enum>
std::string_view name_of(Enum value) {
  return names_for(value).at(static_cast<std::size_t>(value));
}

template <class Enum>
Enum named(std::string_view name, std::string_view what) {
  const auto names = names_for(Enum{});
  const std::ptrdiff_t index = std::ranges::find(names, name) - names.begin();
  if (index < std::ssize(names)) return static_cast<Enum>(index);
  throw UsageError(fmt::format(R"({} cannot be "{}"; it takes {})", what, printable(name),
                               fmt::join(names, ", ")));
}

template <class Body>
std::string to_json_text(Body body) {
  return json_text(written(body)) + '\n';
}

template <class Body>
Body from_json_text(std::string_view text) try {
  Body body;
  read_into(body, Json::parse(shallow_json(text)));
  return body;
} catch (const Json::exception& error) {
  const std::string_view what = error.what();
  throw UsageError("this is not the JSON that was expected:" +
                   printable(what.substr(what.find(']') + 1)));
} catch (const Error& error) {
  throw UsageError(error.what());
}

template std::string_view name_of(Level);
template std::string_view name_of(Measure);
template std::string_view name_of(TimeRange);
template std::string_view name_of(Combination);
template Combination named(std::string_view, std::string_view);
template Level named(std::string_view, std::string_view);
template Measure named(std::string_view, std::string_view);
template TimeRange named(std::string_view, std::string_view);

#define JOBWATT_BOTH_WAYS(Body)            \
  template std::string to_json_text(Body); \
  template Body from_json_text(std::string_view)

JOBWATT_BOTH_WAYS(RunList);
JOBWATT_BOTH_WAYS(RunView);
JOBWATT_BOTH_WAYS(NodeList);
JOBWATT_BOTH_WAYS(NodeView);
JOBWATT_BOTH_WAYS(RankList);
JOBWATT_BOTH_WAYS(RankView);
JOBWATT_BOTH_WAYS(KeyList);
JOBWATT_BOTH_WAYS(Plot);
JOBWATT_BOTH_WAYS(Refusal);
JOBWATT_BOTH_WAYS(Receipt);
JOBWATT_BOTH_WAYS(ControlRequest);
JOBWATT_BOTH_WAYS(Answers);
template std::string to_json_text(ServerView);

}  // namespace jobwatt::views::live
