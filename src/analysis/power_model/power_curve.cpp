#include "analysis/power_model/power_curve.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/power_model/cpu_model.hpp"
#include "base/text.hpp"

namespace jobwatt::analysis {
namespace {

/// In parts of the TDP. `./dev bench estimate` fits them, and prints them with their error.
struct CurveShape {
  double idle;
  double full;
  double exponent;
  double range;
};

constexpr CurveShape shape_of(CpuClass kind) {
  if (kind == CpuClass::client) return {0.08, 1.12, 0.5, 2.2};
  if (kind == CpuClass::other) return {0.2, 0.88, 0.75, 2.2};
  return {kind == CpuClass::server ? 0.26 : 0.12, 0.88, 0.75, 1.8};
}

/// What a small client chip's TDP has beyond this for each core is for its graphics.
constexpr double most_client_tdp_per_core = 9;
/// No measured chip had more, and those that do are made to spend it on their cores.
constexpr double highest_small_tdp = 70;

/// The median of the servers that the shapes were fitted to.
constexpr double tdp_per_thread = 5.6;
/// Other guests decide where on its curve the host is, so a guest's part is a straight line.
constexpr CurveShape guest_shape{0.26, 0.88, 1, 2.2};

struct Tdp {
  double watts;  ///< Of one socket.
  const char* source;
};

std::optional<Tdp> socket_tdp(const CpuDescription& cpu, const Settings& settings) {
  if (settings.estimate_tdp > 0) return Tdp{settings.estimate_tdp, "from the setting estimate-tdp"};
  std::optional<int> cores = cores_in_name(cpu.model);
  if (!cores && cpu.cores > 0 && !cpu.is_virtual) {
    cores = std::max(1, cpu.cores * cpu.host_threads.value_or(cpu.threads) /
                            std::max(cpu.threads, 1) / cpu.sockets);
  }
  std::optional<Tdp> expected;
  if (const auto watts = typical_tdp(cpu.model, cores))
    expected = {*watts, "typical of this kind of CPU"};
  if (const auto watts = listed_tdp(cpu.model)) expected = {*watts, "from the table of CPU models"};
  // Firmware often leaves a limit that no cooler could bear, and then the limit says nothing.
  const double most_limit = expected ? 1.5 * expected->watts : 1000;
  const double rated = cpu.rated_watts.value_or(0) / cpu.sockets;
  const double limit = cpu.limit_watts.value_or(0) / cpu.sockets;
  const bool is_rated = rated >= 3 && rated <= 1000;
  if (limit >= 3 && limit <= (is_rated ? rated : most_limit)) return Tdp{limit, "from powercap"};
  if (is_rated) return Tdp{rated, "from powercap"};
  return expected;
}

/// Of the sockets that it names; nothing for a virtual machine on a host of unknown size.
std::optional<double> part_of_sockets(const CpuDescription& cpu) {
  if (!cpu.is_virtual)
    return static_cast<double>(cpu.threads) / cpu.host_threads.value_or(cpu.threads);
  // A guest's sockets are made up, so its part is one of a single socket with two threads a core.
  const std::optional<int> cores = cores_in_name(cpu.model);
  return cores ? std::optional(cpu.threads / (2.0 * *cores * cpu.sockets)) : std::nullopt;
}

recording::PowerCurve curve_of(double tdp_watts, const CurveShape& shape, std::string basis) {
  return {.idle_watts = shape.idle * tdp_watts,
          .full_watts = shape.full * tdp_watts,
          .exponent = shape.exponent,
          .smt_weight = shape.exponent == 1 ? 1 : usual_smt_weight,
          .range = shape.range,
          .tdp_watts = tdp_watts,
          .basis = std::move(basis)};
}

std::optional<recording::PowerCurve> curve_by_tdp(const CpuDescription& cpu,
                                                  const Settings& settings) {
  const CpuClass kind = cpu_class(cpu.model);
  const std::optional<Tdp> tdp = socket_tdp(cpu, settings);
  const std::optional<double> part = part_of_sockets(cpu);
  if (!cpu.is_virtual && part == 1) {
    if (!tdp) return std::nullopt;
    recording::PowerCurve curve =
        curve_of(cpu.sockets * tdp->watts, shape_of(kind),
                 fmt::format("a TDP of {}{:g} W, {}",
                             cpu.sockets > 1 ? fmt::format("{} × ", cpu.sockets) : "",
                             std::round(tdp->watts), tdp->source));
    if (const double of_cores = most_client_tdp_per_core * cpu.cores;
        kind == CpuClass::client && settings.estimate_tdp == 0 && cpu.cores > 0 &&
        tdp->watts <= highest_small_tdp && of_cores < curve.tdp_watts) {
      curve.full_watts = shape_of(kind).full * of_cores;
      curve.basis += fmt::format(", of which {:g} W are for the cores", of_cores);
    }
    return curve;
  }
  const char* guest = cpu.is_virtual ? "virtual machine" : "container";
  if (tdp && part) {
    return curve_of(*part * cpu.sockets * tdp->watts, guest_shape,
                    fmt::format("this {}'s {:.3g}% of a socket with a TDP of {:g} W, {}", guest,
                                100 * *part * cpu.sockets, std::round(tdp->watts), tdp->source));
  }
  const double each = contains(cpu.model, "Arm ") || contains(cpu.model, "Ampere")
                          ? *typical_tdp("", 1)
                          : tdp_per_thread;
  double watts = cpu.threads * each;
  // A laptop's guest often has all of its CPUs, and no more than its one socket.
  if (tdp) watts = std::min(watts, tdp->watts * (kind == CpuClass::client ? 1 : cpu.sockets));
  return curve_of(
      watts, kind == CpuClass::client ? shape_of(kind) : guest_shape,
      fmt::format("{:.2g} W of TDP for each of this {}'s CPUs, a typical part of a socket",
                  watts / cpu.threads, guest));
}

}  // namespace

std::optional<recording::PowerCurve> power_curve_of(const CpuDescription& cpu,
                                                    const Settings& settings) {
  if (settings.is_chosen("estimate-idle-watts") || settings.is_chosen("estimate-busy-watts") ||
      cpu.threads <= 0)
    return std::nullopt;
  std::optional<recording::PowerCurve> curve = curve_by_tdp(cpu, settings);
  for (const CpuCalibration& known : settings.calibrations) {
    if (settings.estimate_tdp > 0 || !is_same_cpu(known.model, cpu.model)) continue;
    const std::optional<double> part = part_of_sockets(cpu);
    const double sockets = (cpu.is_virtual || part != 1) && known.threads > 0
                               ? cpu.threads / known.threads
                               : cpu.sockets * part.value_or(1);
    curve = {.idle_watts = sockets * known.idle_watts,
             .full_watts = sockets * known.full_watts,
             .exponent = known.exponent,
             .smt_weight = usual_smt_weight,
             .range = known.range,
             .covers_node = known.covers_node,
             .basis = known.covers_node
                          ? "a calibration of this CPU model against a meter of the whole node"
                          : "a calibration of this CPU model"};
  }
  if (curve && settings.is_chosen("estimate-range")) curve->range = settings.estimate_range;
  return curve;
}

double effective_load(double busy_threads, int cores, int threads, double smt_weight) {
  const double first = cores > 0 ? std::min(cores, threads) : threads;
  const double busy = std::clamp<double>(busy_threads, 0, threads);
  return (std::min(busy, first) + smt_weight * std::max(busy - first, 0.0)) /
         (first + smt_weight * (threads - first));
}

}  // namespace jobwatt::analysis
