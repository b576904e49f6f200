#include <sys/ioctl.h>

#include <array>

#include <fmt/format.h>

#include "base/error.hpp"
#include "measure/sources/common/file_source.hpp"
#include "measure/sources/common/hwmon.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

constexpr Nanos hsmp_update_period = 10ms;

/// As in <asm/amd_hsmp.h>, which only recent x86 systems have.
struct HsmpMessage {
  std::uint32_t id;
  std::uint16_t argument_count;
  std::uint16_t response_words;
  std::array<std::uint32_t, 8> words;
  std::uint16_t socket;
};
static_assert(sizeof(HsmpMessage) == 44);

Device hsmp_socket(std::size_t socket) {
  return {.name = fmt::format("package-{}", socket), .kind = DeviceKind::cpu, .preference = 30};
}

class HsmpSource final : public Source {
 public:
  /// With no series in the catalog, errno says why.
  explicit HsmpSource(fs::path path) : path_(std::move(path)), mailbox_(Descriptor::open(path_)) {
    constexpr std::size_t most_sockets = 8;
    for (std::size_t socket = 0; mailbox_ && socket < most_sockets && milliwatts(socket);
         ++socket) {
      const Device device = hsmp_socket(socket);
      add_device(device);
      add_series(power_series(device.name, {1e-3, hsmp_update_period, most_watts::package}));
    }
  }

  void read(Sample& sample) override {
    for (SeriesIndex socket = 0; socket < catalog().series.size(); ++socket) {
      if (!sample.wants(socket)) continue;
      if (const auto power = milliwatts(socket)) {
        sample.set(socket, *power);
      } else {
        sample.fail(cannot("get the socket power from", path_));
      }
    }
  }

 private:
  std::optional<std::int64_t> milliwatts(std::size_t socket) const {
    constexpr std::uint32_t get_socket_power = 4;
    HsmpMessage message{
        .id = get_socket_power, .response_words = 1, .socket = static_cast<std::uint16_t>(socket)};
    if (::ioctl(mailbox_.get(), _IOWR(0xF8, 0, HsmpMessage), &message) != 0) return std::nullopt;
    if (message.words[0] != 0) return message.words[0];
    errno = ENODATA;
    return std::nullopt;
  }

  fs::path path_;
  Descriptor mailbox_;
};

Discovery discover_hsmp(const SourceContext& context) {
  auto files = std::make_unique<FileSource>();
  std::size_t socket = 0;
  for (const Hwmon& hwmon : find_hwmons(context, {"amd_hsmp_hwmon"})) {
    const Device device = hsmp_socket(socket++);
    files->add_file(device,
                    power_series(device.name, {1e-6, hsmp_update_period, most_watts::package}),
                    hwmon.file("power1_input"), 0);
  }
  const fs::path mailbox = context.devfs / "hsmp";
  Discovery by_hwmon = FileSource::conclude(
      std::move(files), no_hwmon(context, "amd_hsmp_hwmon") + ", and no " + mailbox.native(),
      hwmon_remedy("hsmp", "amd_hsmp_hwmon", "power1_input"));
  if (by_hwmon.source || !is_present(mailbox)) return by_hwmon;

  std::string remedy = udev_remedy("hsmp", "misc", R"(KERNEL=="hsmp", MODE="0644")");
  auto source = std::make_unique<HsmpSource>(mailbox);
  if (!source->catalog().series.empty()) return {.source = std::move(source)};
  return failed_discovery("get the socket power from", mailbox, std::move(remedy));
}

}  // namespace

extern const SourceType hsmp_source{
    .name = "hsmp",
    .description = "AMD socket power (HSMP)",
    .discover = discover_hsmp,
};

}  // namespace jobwatt::measure
