#include <linux/ipmi.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <thread>

#include <fmt/format.h>

#include "base/error.hpp"
#include "measure/sources/common/file_source.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

constexpr unsigned char dcmi_group = 0xDC;

/// The BMC may well answer another time.
struct BmcBusy : Error {
  using Error::Error;
};

struct BmcSilent : Error {
  using Error::Error;
};

/// Completion codes of IPMI, and of the kernel's driver from 0x81 to 0x83.
bool means_busy(unsigned char code) {
  constexpr auto codes = std::to_array<unsigned char>({
      0x81,  // lost arbitration
      0x82,  // bus error
      0x83,  // write not acknowledged
      0xC0,  // node busy
      0xC3,  // timeout
      0xCE,  // response could not be provided
      0xD1,  // firmware update
      0xD2,  // initialisation
      0xFF,  // unspecified
  });
  return std::ranges::count(codes, code) > 0;
}

/// Asks the BMC for DCMI's Get Power Reading.
class IpmiSource final : public Source {
 public:
  IpmiSource(fs::path path, Descriptor bmc) : path_(std::move(path)), bmc_(std::move(bmc)) {
    add_device({.name = "node", .kind = DeviceKind::node, .preference = 20});
    add_series(power_series("node", {1, 1s, most_watts::node}));
  }

  void read(Sample& sample) override {
    if (!try_to_read(sample) && silences_ >= most_silences) throw Error(sample.failure());
  }

  /// False if trying again is of no use.
  bool try_to_read(Sample& sample) {
    const auto fail = [&](const Error& error) {
      sample.fail(fmt::format("cannot get the power from {}: {}", path_.native(), error.what()));
    };
    try {
      sample.set(0, ask_until_free());
      has_answered_ = true;
      return true;
    } catch (const BmcBusy& error) {
      fail(error);
      return true;
    } catch (const BmcSilent& error) {
      fail(error);
      return has_answered_ || ++silences_ < most_silences;
    } catch (const Error& error) {
      fail(error);
      return false;
    }
  }

 private:
  using Bytes = std::span<const unsigned char>;

  // A BMC that never answers is given up, since each reading of it delays the job's end.
  static constexpr int most_silences = 3;

  std::int64_t ask_until_free() {
    for (int retries = 3;; --retries) {
      try {
        send_request();
        return watts_in(await_response());
      } catch (const BmcBusy&) {
        if (retries == 0) throw;
        std::this_thread::sleep_for(30ms);
      }
    }
  }

  void send_request() {
    ipmi_system_interface_addr address{.addr_type = IPMI_SYSTEM_INTERFACE_ADDR_TYPE,
                                       .channel = IPMI_BMC_CHANNEL};
    std::array<unsigned char, 4> data{dcmi_group, 0x01, 0, 0};
    ipmi_req request{
        .addr = reinterpret_cast<unsigned char*>(&address),
        .addr_len = sizeof address,
        .msgid = ++request_id_,
        .msg = {.netfn = 0x2C, .cmd = 0x02, .data_len = data.size(), .data = data.data()}};
    if (::ioctl(bmc_.get(), IPMICTL_SEND_COMMAND, &request) == 0) return;
    if (errno == EBUSY || errno == EAGAIN) throw BmcBusy(errno_text());
    throw Error(errno_text());
  }

  Bytes await_response() {
    const Deadline deadline = after(1s);
    while (!passed(deadline) && await_readable(bmc_.get(), deadline)) {
      ipmi_addr address{};
      ipmi_recv received{.addr = reinterpret_cast<unsigned char*>(&address),
                         .addr_len = sizeof address,
                         .msg = {.data_len = sizeof response_, .data = response_.data()}};
      if (::ioctl(bmc_.get(), IPMICTL_RECEIVE_MSG_TRUNC, &received) != 0 && errno != EMSGSIZE) {
        if (errno == EAGAIN || errno == EINTR) continue;
        throw Error(errno_text());
      }
      // Any other is the late answer to a request that we gave up on.
      if (received.recv_type == IPMI_RESPONSE_RECV_TYPE && received.msgid == request_id_) {
        return {response_.data(), received.msg.data_len};
      }
    }
    throw BmcSilent("the BMC did not answer within 1 s");
  }

  static std::int64_t watts_in(Bytes response) {
    constexpr std::size_t state = 18;
    constexpr unsigned char measuring = 0x40;
    constexpr unsigned char unknown_command = 0xC1;
    if (!response.empty() && means_busy(response[0])) {
      throw BmcBusy(fmt::format("the BMC is busy (code {:#04x})", response[0]));
    }
    if (!response.empty() && response[0] != 0) {
      throw Error(response[0] == unknown_command
                      ? "the BMC does not support DCMI"
                      : fmt::format("the BMC answered with error {:#04x}", response[0]));
    }
    if (response.size() <= state || response[1] != dcmi_group) {
      throw Error("the BMC's answer is malformed");
    }
    const int watts = response[2] | response[3] << 8;
    if ((response[state] & measuring) == 0 || watts == 0 || watts == 0xFFFF) {
      throw Error("the BMC is not measuring");
    }
    return watts;
  }

  fs::path path_;
  Descriptor bmc_;
  long request_id_ = 0;
  bool has_answered_ = false;
  int silences_ = 0;
  std::array<unsigned char, 32> response_{};
};

Discovery discover_ipmi(const SourceContext& context) {
  for (const char* name : {"ipmi0", "ipmi/0", "ipmidev/0"}) {
    const fs::path path = context.devfs / name;
    if (!is_present(path)) continue;
    std::string remedy =
        "groupadd -f ipmi && " + udev_remedy("ipmi", "ipmi", R"(GROUP="ipmi", MODE="0660")") +
        " && usermod -aG ipmi USER  # for trusted users: it gives full control of the BMC";
    Descriptor bmc = Descriptor::open(path, O_RDWR | O_NONBLOCK);
    if (!bmc) return failed_discovery("open", path, std::move(remedy));

    auto source = std::make_unique<IpmiSource>(path, std::move(bmc));
    Sample trial;
    if (!source->try_to_read(trial)) return {.problem = trial.failure()};
    return {.source = std::move(source)};
  }
  Discovery absent{.problem = "no BMC at " + (context.devfs / "ipmi0").native()};
  if (is_present(context.sysfs / "devices/platform/ipmi_bmc.0")) {
    absent.remedy = "echo ipmi_devintf > /etc/modules-load.d/ipmi.conf && modprobe ipmi_devintf";
  }
  return absent;
}

}  // namespace

extern const SourceType ipmi_source{
    .name = "ipmi",
    .description = "Node power from the BMC (DCMI)",
    .discover = discover_ipmi,
};

}  // namespace jobwatt::measure
