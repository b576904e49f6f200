// Lays out the powercap files of a two-socket node and keeps them counting, until it is killed.
// It prints a line when they are there.
#include <unistd.h>

#include <cstdio>
#include <thread>
#include <vector>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "rapl_model.hpp"

namespace jobwatt {
namespace {

class Counter {
 public:
  Counter(const fs::path& folder, const Zone& zone)
      : zone_(&zone), joules_(zone.joules_before_wrap()) {
    fs::create_directories(folder);
    replace_file(folder / "name", fmt::format("{}\n", zone.name));
    replace_file(folder / "max_energy_range_uj", fmt::format("{}\n", zone.range_uj()));
    file_ = Descriptor::open(folder / "energy_uj", O_WRONLY | O_CREAT);
    advance(0);
  }

  void advance(double busy_seconds) {
    joules_ += zone_->busy_watts * busy_seconds;
    const std::string text = fmt::format("{:020}\n", zone_->microjoules(joules_));
    if (pwrite(file_.get(), text.data(), text.size(), 0) < 0) throw Error(errno_text());
  }

 private:
  const Zone* zone_;
  double joules_;
  Descriptor file_;
};

[[noreturn]] void simulate(const fs::path& root) {
  std::vector<Counter> counters;
  counters.reserve(zones.size());
  for (const Zone& zone : zones) counters.emplace_back(root / zone.folder, zone);
  write_all(STDOUT_FILENO, "ready\n");

  constexpr Nanos update_period = Nanos(1s) / 1024;
  Load load(1);
  Deadline last = after(0s);
  for (Deadline due = last;; due = std::max(due + update_period, last)) {
    std::this_thread::sleep_until(due + from_seconds(load.between(0, 50e-6)));
    const Deadline now = after(0s);
    const double seconds = to_seconds(now - std::exchange(last, now));
    load.advance(seconds);
    for (Counter& counter : counters) counter.advance(seconds * load.look());
  }
}

}  // namespace
}  // namespace jobwatt

int main(int count, char** words) try {
  if (count != 2) throw jobwatt::Error("usage: simulate_rapl POWERCAP_FOLDER");
  jobwatt::simulate(words[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "simulate_rapl: %s\n", error.what());
  return 1;
}
