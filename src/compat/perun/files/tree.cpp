#include "compat/perun/files/tree.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace jobwatt::compat::perun {
namespace {

constexpr const char* time_layout = "%Y-%m-%dT%H:%M:%S";

// NOLINTNEXTLINE(misc-no-recursion): perun's tree has six levels
void gather_metrics(const Node& node, std::map<std::string, std::vector<const Metric*>>& found) {
  for (const Node& child : node.nodes) {
    if (child.level == TreeLevel::run) {
      gather_metrics(child, found);
      continue;
    }
    for (const auto& [type, metric] : child.metrics) {
      std::vector<const Metric*>& alike = found[type];
      // perun 1.0 changed traffic from bytes to bytes a second, and one file may have both.
      if (alike.empty() || alike.front()->format.unit == metric.format.unit) {
        alike.push_back(&metric);
      }
    }
  }
}

}  // namespace

NumberFormat NumberFormat::whole(std::string unit, double magnitude) {
  return {std::move(unit), magnitude, "uint64", 0, 0x1p64, 0x1p64};
}

double NumberFormat::stored(double value) const {
  if (is_whole()) return std::round(value);
  return dtype == "float32" ? static_cast<float>(value) : value;
}

Metric Metric::of(const NumberFormat& format, double value, std::string aggregation) {
  return {format, format.stored(value), std::move(aggregation)};
}

Metric Metric::over(const NumberFormat& format, const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double sum = std::reduce(values.begin(), values.end());
  double squares = 0;
  for (const double value : values) squares += std::pow(value - sum / count, 2);
  const auto [min, max] = std::ranges::minmax(values);
  return {.format = format,
          .value = format.stored(sum / count),
          .statistics = {{format.stored(sum), format.stored(std::sqrt(squares / count)),
                          format.stored(min), format.stored(max)}}};
}

std::string metric_name(std::string_view type) {
  std::string name(type == "other_memory" ? "other_mem" : type);
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  return name;
}

void RawData::check() const {
  constexpr double year_s = 366 * 86400.0;
  const std::size_t count = timesteps.values.size();
  const bool counter_fits = !counter || is_energy_counter() || counter->values.size() == count;
  if (values.values.size() != count || !counter_fits) {
    throw Error(fmt::format("its {} timesteps do not each have one value", count));
  }
  for (const RawColumn* column : {&timesteps, &values, counter ? &*counter : &values}) {
    const double magnitude = column->format.magnitude;
    if (!(magnitude >= 1e-12 && magnitude <= 1e12)) {
      throw Error(fmt::format("{} is no magnitude", magnitude));
    }
  }
  for (const double time : timesteps.values) {
    if (!(std::abs(time * timesteps.format.magnitude) < year_s)) {
      throw Error(fmt::format("{} is no time within a run", time));
    }
  }
}

std::string Node::text(std::string_view name, std::string_view otherwise) const {
  const auto entry = metadata.find(name);
  return std::string(entry == metadata.end() ? otherwise : entry->second);
}

std::optional<std::string> Node::setting(std::string_view section, std::string_view option) const {
  auto entry = metadata.find(fmt::format("{}.{}", section, option));
  if (entry == metadata.end()) entry = metadata.find(option);
  return entry == metadata.end() ? std::nullopt : std::optional(entry->second);
}

// NOLINTNEXTLINE(misc-no-recursion): perun's tree has six levels
std::vector<Sensor> Node::sensors() const {
  std::vector<Sensor> found;
  if (raw && !raw->timesteps.values.empty()) found.push_back({*this, *raw});
  for (const Node& child : nodes) std::ranges::copy(child.sensors(), std::back_inserter(found));
  return found;
}

double Node::total(std::string_view type) const {
  const auto found = metrics.find(type);
  if (found == metrics.end()) return 0;
  return found->second.statistics ? found->second.statistics->sum : found->second.value;
}

std::vector<int> Node::ranks() const {
  std::string list = text("mpi_ranks");
  std::erase_if(list, [](char letter) { return letter == '[' || letter == ']'; });
  std::vector<int> found;
  for (const std::string_view word : split(list, ',')) {
    if (const auto rank = parse_integer<int>(word)) found.push_back(*rank);
  }
  return found;
}

void Node::add_up() {
  std::map<std::string, std::vector<const Metric*>> found;
  gather_metrics(*this, found);
  for (const auto& [type, parts] : found) {
    const Metric& first = *parts.front();
    std::vector<double> values;
    values.reserve(parts.size());
    for (const Metric* part : parts) values.push_back(part->value);
    double value = std::reduce(values.begin(), values.end());
    if (first.aggregation == "mean") value /= static_cast<double>(values.size());
    if (first.aggregation == "max") value = std::ranges::max(values);
    metrics[type] = level <= TreeLevel::run ? Metric::over(first.format, values)
                                            : Metric::of(first.format, value, first.aggregation);
  }
}

void Node::state_basis(const analysis::Energy& energy) {
  metadata[key::basis] = energy.basis();
  metadata[key::covers] = join(analysis::coverage_names(energy.covers), ",");
  metadata["jobwatt.estimated_joules"] = fmt::format("{:.6f}", energy.estimated_joules);
  metadata[key::missing_s] = fmt::format("{:.6f}", energy.missing_s);
}

TreeLevel level_below(int above, double type) {
  if (above == 0 ? type != 1 : !(type > above && type <= static_cast<int>(TreeLevel::sensor))) {
    throw Error(fmt::format("a node of type {} cannot stand here", type));
  }
  return static_cast<TreeLevel>(static_cast<int>(type));
}

int parse_rank(std::string_view text) {
  const auto rank = parse_integer<int>(text);
  if (!rank || *rank < 0) throw Error(fmt::format(R"("{}" is no rank)", printable(text)));
  return *rank;
}

const Node& find_run(const Node& app, std::string_view id) {
  const Node* found = nullptr;
  std::vector<std::string> ids;
  for (const Node& run : app.nodes) {
    ids.push_back(printable(run.id));
    const bool is_later =
        found == nullptr || run.text("execution_dt") >= found->text("execution_dt");
    if (id.empty() ? is_later : run.id == id) found = &run;
  }
  if (found) return *found;
  throw Error(fmt::format(R"({} has no run "{}"; it has {})", printable(app.id), printable(id),
                          ids.empty() ? "none at all" : join(ids, ", ")));
}

std::string safe_name(std::string_view name) {
  constexpr std::size_t longest = 100;  // two of them make a file's name
  std::string safe = printable(repaired_utf8(name));
  std::ranges::replace(safe, '/', '_');
  if (safe.empty() || safe.starts_with('.')) safe.insert(0, "_");
  std::size_t end = std::min(safe.size(), longest);
  while ((safe[end] & 0xC0) == 0x80) --end;  // not in the middle of a letter
  return safe.substr(0, end);
}

std::string local_time_text(WallTime time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{}.{:06}", format_local(time, time_layout), (time - seconds) / 1us);
}

std::optional<WallTime> parse_local_time(const std::string& text) {
  std::string iso = text;
  std::ranges::replace(iso, ' ', 'T');
  std::tm parts{.tm_isdst = -1};
  const char* rest = strptime(iso.c_str(), time_layout, &parts);
  if (rest == nullptr || parts.tm_year > 200) return std::nullopt;
  const std::optional<double> fraction = *rest == '.' ? parse_real(rest) : 0;
  if (!fraction || (*rest != '.' && *rest != 0)) return std::nullopt;
  // A run without a date is exported as of the epoch, and comes back without one.
  if (parts.tm_year < 71) return WallTime(24h);
  return WallTime(std::chrono::seconds(std::mktime(&parts))) +
         std::chrono::round<std::chrono::microseconds>(from_seconds(std::min(*fraction, 1.0)));
}

}  // namespace jobwatt::compat::perun
