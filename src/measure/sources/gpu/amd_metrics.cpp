#include "measure/sources/gpu/amd_metrics.hpp"

#include <array>

namespace jobwatt::measure {
namespace {

struct MetricsOffsets {
  std::size_t power;
  std::size_t busy;
  std::size_t energy;
};

/// Of versions 1.0 to 1.8.
constexpr std::array<MetricsOffsets, 9> metrics_offsets{{{34, 28, 36},
                                                         {22, 16, 24},
                                                         {22, 16, 24},
                                                         {22, 16, 24},
                                                         {10, 12, 24},
                                                         {10, 12, 88},
                                                         {10, 12, 16},
                                                         {10, 12, 24},
                                                         {10, 12, 24}}};

/// Little-endian. The driver fills what the GPU does not report with ones.
std::optional<std::int64_t> metrics_field(std::string_view bytes, std::size_t offset,
                                          std::size_t width) {
  if (bytes.size() < offset + width) return std::nullopt;
  const std::string_view field = bytes.substr(offset, width);
  if (field.find_first_not_of('\xFF') == std::string_view::npos) return std::nullopt;
  std::uint64_t value = 0;
  for (std::size_t i = width; i-- > 0;) value = value << 8 | static_cast<unsigned char>(field[i]);
  return static_cast<std::int64_t>(value);
}

}  // namespace

AmdMetrics parse_amd_metrics(std::string_view bytes) {
  if (bytes.size() < 4) return {};
  const int format = static_cast<unsigned char>(bytes[2]);
  const std::size_t revision = static_cast<unsigned char>(bytes[3]);
  if (format != 1 || revision >= metrics_offsets.size()) return {.format = format};
  const MetricsOffsets& at = metrics_offsets[revision];
  const bool narrow = revision == 0;
  return {.format = format,
          .energy = metrics_field(bytes, at.energy, narrow ? 4 : 8),
          .watts = metrics_field(bytes, at.power, 2),
          .busy_percent = metrics_field(bytes, at.busy, 2),
          .energy_range = narrow ? std::int64_t{1} << 32 : 0};
}

}  // namespace jobwatt::measure
