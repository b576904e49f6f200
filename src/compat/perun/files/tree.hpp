#pragma once

#include <array>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/energy.hpp"
#include "base/clock.hpp"

// perun's data, as both its HDF5 and its JSON files hold it.

namespace jobwatt::compat::perun {

using Metadata = std::map<std::string, std::string, std::less<>>;

/// Keys that jobwatt adds to the metadata.
namespace key {
inline constexpr const char* run = "jobwatt.run";
inline constexpr const char* state = "jobwatt.state";
inline constexpr const char* exit_code = "jobwatt.exit_code";
inline constexpr const char* signal = "jobwatt.signal";
inline constexpr const char* basis = "jobwatt.basis";
inline constexpr const char* covers = "jobwatt.covers";
inline constexpr const char* missing_s = "jobwatt.missing_s";
inline constexpr const char* cpus = "jobwatt.cpus";  ///< How many CPUs a sensor is the mean of.
/// Of a sensor that is what a wider meter saw beyond the other sensors: that meter's kind.
inline constexpr const char* rest_of = "jobwatt.rest_of";
inline constexpr const char* idle_watts = "jobwatt.estimate-idle-watts";
inline constexpr const char* busy_watts = "jobwatt.estimate-busy-watts";
inline constexpr const char* range = "jobwatt.estimate-range";
/// A recording's description that has only the curve and the cores.
inline constexpr const char* power_curve = "jobwatt.power-curve";
}  // namespace key

/// jobwatt's settings for the factors, each with its key in perun's [post-processing].
inline constexpr auto factor_options =
    std::to_array<std::pair<const char*, const char*>>({{"overhead-watts", "power_overhead"},
                                                        {"pue", "pue"},
                                                        {"carbon-intensity", "emissions_factor"},
                                                        {"price", "price_factor"},
                                                        {"currency", "price_unit"}});

inline constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

/// How to read a number: times `magnitude`, it is in `unit`.
struct NumberFormat {
  std::string unit;
  double magnitude = 1;
  std::string dtype = "float32";
  double min = 0;
  double max = std::numeric_limits<float>::max();
  double fill = -1;

  static NumberFormat whole(std::string unit, double magnitude = 1);
  bool is_whole() const { return dtype.find("int") != std::string::npos; }
  /// What is left of `value` in `dtype`.
  double stored(double value) const;
};

struct Statistics {
  double sum = 0;
  double deviation = 0;
  double min = 0;
  double max = 0;
};

struct Metric {
  NumberFormat format;
  double value = 0;  ///< With statistics, the mean.
  std::string aggregation = "sum";
  std::optional<Statistics> statistics;

  static Metric of(const NumberFormat& format, double value, std::string aggregation = "sum");
  /// There is at least one value.
  static Metric over(const NumberFormat& format, const std::vector<double>& values);
};

/// By type: "energy", "cpu_power".
using Metrics = std::map<std::string, Metric, std::less<>>;

/// What reports and HDF5 call a type: "CPU_POWER".
std::string metric_name(std::string_view type);

struct RawColumn {
  NumberFormat format;
  std::vector<double> values;
};

struct RawData {
  RawColumn timesteps;
  RawColumn values;
  /// perun's alt_values: what `values` is the rate of. In perun 0.7 it is the other way round.
  std::optional<RawColumn> counter;

  /// Up to 0.7, perun kept RAPL as it read it.
  bool is_energy_counter() const { return values.format.unit == "J"; }

  /// Throws Error unless there is a value for each time, and times and magnitudes are possible.
  void check() const;
};

struct Region {
  std::map<int, std::vector<double>> edges;  ///< By rank: seconds of a begin, its end, and so on.
  Metric calls;                              ///< Over the ranks.
  Metrics metrics;                           ///< Over the calls.
};

enum class TreeLevel { app = 1, run, round, host, group, sensor };

struct Node;

/// A node that has readings.
struct Sensor {
  const Node& node;
  const RawData& raw;
};

// NOLINTNEXTLINE(misc-no-recursion): perun's tree has six levels
struct Node {
  std::string id;
  TreeLevel level = TreeLevel::app;
  std::string device_type;
  Metadata metadata;
  Metrics metrics;
  std::vector<Node> nodes;
  std::optional<RawData> raw;
  std::map<std::string, Region> regions;

  std::string text(std::string_view name, std::string_view otherwise = {}) const;
  /// Of a run. perun 0.4 left out the section.
  std::optional<std::string> setting(std::string_view section, std::string_view option) const;
  /// A metric's sum if it has statistics, or else its value; 0 if there is no such metric.
  double total(std::string_view type) const;
  /// Its own readings, and those of all nodes below it.
  std::vector<Sensor> sensors() const;
  /// Of a host.
  std::vector<int> ranks() const;

  /// Sets its metrics from those below it.
  void add_up();
  /// Notes in the metadata how its joules are known.
  void state_basis(const analysis::Energy& energy);
};

/// The level of a node whose parent has the level `above`, or 0 for none. Throws Error.
TreeLevel level_below(int above, double type);

/// Throws Error.
int parse_rank(std::string_view text);

/// The run of this id, or without one the latest. Throws Error.
const Node& find_run(const Node& app, std::string_view id);

/// Text that can name an HDF5 group and be part of a file's name.
std::string safe_name(std::string_view name);

/// perun's times are local and name no zone: "2026-01-31T09:00:00.000000".
std::string local_time_text(WallTime time);
std::optional<WallTime> parse_local_time(const std::string& text);

}  // namespace jobwatt::compat::perun
