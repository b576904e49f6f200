#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "sources/common/file_source.hpp"
#include "sources/discoveries.hpp"
#include "sources/job/process_tree.hpp"

namespace jobwatt {
namespace {

class ProcessSource final : public Source {
 public:
  ProcessSource() { account_named(device_name::job); }

  void follow(const FollowedProcess& process) override {
    forget(process.pid);
    has_followed_ = true;
    std::vector<std::size_t> accounts;
    if (!process.enclosed) accounts.push_back(0);
    if (!process.device.empty() && process.device != device_name::job) {
      accounts.push_back(account_named(process.device));
    }
    if (accounts.empty()) return;
    followed_.push_back(
        {process.pid, ProcessTree(process.pid, newest_pid(), !process.is_wrapper), accounts});
  }

  void forget(pid_t pid) override {
    const auto found = std::ranges::find(followed_, pid, &Followed::pid);
    if (found == followed_.end()) return;
    TreeUsage usage = found->tree.usage();
    usage.resident_pages = 0;
    for (const std::size_t account : found->accounts) accounts_[account].forgotten += usage;
    followed_.erase(found);
  }

  [[gnu::hot]] void read(Sample& sample) override {
    for (Account& account : accounts_) account.now.reset();
    // Until there is something to follow, the job's usage is unknown and not zero.
    if (has_followed_) accounts_[0].now = accounts_[0].forgotten;
    const pid_t newest = followed_.empty() ? 0 : newest_pid();
    for (Followed& followed : followed_) {
      followed.tree.update(newest);
      for (const std::size_t index : followed.accounts) {
        Account& account = accounts_[index];
        if (!account.now) account.now = account.forgotten;
        *account.now += followed.tree.usage();
      }
    }
    for (const Account& account : accounts_) {
      if (!account.now) continue;
      sample.set(account.first_series, account.now->cpu_ticks);
      sample.set(account.first_series + 1, account.now->resident_pages);
      sample.set(account.first_series + 2, account.now->read_bytes);
      sample.set(account.first_series + 3, account.now->written_bytes);
    }
  }

 private:
  /// What is shown under one device's name. They are in the order of the catalog's devices.
  struct Account {
    SeriesIndex first_series = 0;
    TreeUsage forgotten;
    std::optional<TreeUsage> now;
  };

  struct Followed {
    pid_t pid;
    ProcessTree tree;
    std::vector<std::size_t> accounts;
  };

  std::size_t account_named(std::string_view name) {
    const auto& devices = catalog().devices;
    const std::size_t index = std::ranges::find(devices, name, &Device::name) - devices.begin();
    if (index < accounts_.size()) return index;
    add_device({.name = std::string(name)});
    accounts_.push_back({.first_series = add_series(tick_series(name))});
    const auto page = static_cast<double>(sysconf(_SC_PAGESIZE));
    add_series(gauge_series(name, quantity::memory, "B", {page, clock_tick()}));
    add_series(counter_series(name, quantity::read, "B", {1, clock_tick()}));
    add_series(counter_series(name, quantity::written, "B", {1, clock_tick()}));
    return index;
  }

  pid_t newest_pid() const {
    std::array<char, 128> buffer;
    const std::string_view text = load_.head(buffer).value_or("");
    return parse_integer<pid_t>(text.substr(text.rfind(' ') + 1)).value_or(0);
  }

  SensorFile load_{"/proc/loadavg"};
  std::vector<Account> accounts_;
  std::vector<Followed> followed_;
  bool has_followed_ = false;
};

}  // namespace

Discovery discover_process(const SourceContext& /*context*/) {
  const fs::path own = "/proc/self/stat";
  if (!SensorFile(own)) return failed_discovery("read", own);
  return {.source = std::make_unique<ProcessSource>()};
}

}  // namespace jobwatt
