#include "settings/cpu_tables.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace jobwatt {

CalibrationKeys keys_of(const CpuCalibration& calibration) {
  const auto text = [](double number) { return fmt::format("{}", number); };
  return {{"idle-watts", text(calibration.idle_watts)},
          {"full-watts", text(calibration.full_watts)},
          {"exponent", text(calibration.exponent)},
          {"range", text(calibration.range)},
          {"threads", text(calibration.threads)},
          {"covers", calibration.covers_node ? "node" : "cpu"}};
}

CpuCalibration calibration_of(std::string model, CalibrationKeys keys) {
  CpuCalibration calibration{.model = std::move(model)};
  const auto take = [&](const char* key, double& value, double least, double most, bool is_needed) {
    const auto entry = keys.extract(key);
    if (!entry && !is_needed) return;
    const std::optional<double> number = entry ? parse_real(entry.mapped()) : std::nullopt;
    if (!(number >= least && number <= most)) {
      throw UsageError(fmt::format("a CPU's {} must be a number from {} to {}", key, least, most));
    }
    value = *number;
  };
  take("idle-watts", calibration.idle_watts, 0, 50'000, true);
  take("full-watts", calibration.full_watts, calibration.idle_watts, 50'000, true);
  take("exponent", calibration.exponent, 0.1, 3, false);
  take("range", calibration.range, 1, 100, false);
  take("threads", calibration.threads, 0, 65'536, false);
  if (const auto covers = keys.extract("covers")) {
    calibration.covers_node = lower_case(covers.mapped()) == "node";
    if (!calibration.covers_node && lower_case(covers.mapped()) != "cpu")
      throw UsageError(R"(a CPU's table covers "cpu" or "node")");
  }
  if (keys.empty()) return calibration;
  throw UsageError(fmt::format(
      R"(a CPU's table has no key "{}"; it takes idle-watts, full-watts, exponent, range, threads and covers)",
      printable(keys.begin()->first)));
}

std::string to_toml(const CpuCalibration& calibration) {
  return fmt::format(
      "[cpus.{}]\nidle-watts = {}\nfull-watts = {}\nexponent = {}\nrange = {}\nthreads = "
      "{}\ncovers = \"{}\"\n",
      toml_string(calibration.model), calibration.idle_watts, calibration.full_watts,
      calibration.exponent, calibration.range, calibration.threads,
      calibration.covers_node ? "node" : "cpu");
}

}  // namespace jobwatt
