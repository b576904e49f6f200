#include "formats/meters/log_time_zone.hpp"

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/typed_time.hpp"
#include "formats/common/local_time.hpp"

namespace jobwatt::formats::meters {
namespace {

void enter_zone(const std::string& zone) {
  if (read_file(fs::path("/usr/share/zoneinfo") / zone, 4) != "TZif") {
    throw UsageError(fmt::format(
        R"(--time-zone cannot be "{}"; it takes UTC, local, an offset such as +01:00, or a name such as Europe/Paris)",
        printable(zone)));
  }
  ::setenv("TZ", zone.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): no other thread runs now
  ::tzset();
}

Nanos only_possible_offset(const std::vector<MeterReading>& readings,
                           const analysis::NodeSummary& node, const std::string& log_name) {
  std::vector<Nanos> offsets;
  for (Nanos offset = -12h; offset <= 14h; offset += 30min) {
    if (!why_not_covered(node, readings, -offset)) offsets.push_back(offset);
  }
  const Nanos local = local_offset_at(*node.started());
  // With none, the message that follows has the times.
  if (offsets.empty()) return local;
  if (offsets.size() == 1 && (offsets[0] == local || offsets[0] == 0s)) return offsets[0];
  throw Error(log_name +
              " names no time zone, and that decides which of its readings are the run's; give it "
              "as --time-zone UTC, local, +01:00 or Europe/Paris");
}

}  // namespace

void convert_to_utc(std::vector<MeterReading>& readings, const std::string& zone,
                    const analysis::NodeSummary& node, const std::string& log_name) {
  const std::optional<Nanos> fixed =
      zone.empty() ? only_possible_offset(readings, node, log_name) : parse_utc_offset(zone);
  if (!fixed && lower_case(zone) != "local") enter_zone(zone);
  if (!fixed && local_offset_at(*node.started() - 1h) > local_offset_at(*node.ended() + 1h)) {
    throw Error(log_name +
                " has local times, and the clocks went back around the run, so an hour comes "
                "twice; give it times with their offsets");
  }
  for (MeterReading& reading : readings)
    reading.time = fixed ? reading.time - *fixed : from_local_time(reading.time);
  std::ranges::stable_sort(readings, {}, &MeterReading::time);
}

}  // namespace jobwatt::formats::meters
