#include <algorithm>

#include "base/text.hpp"
#include "measure/sources/resources/traffic_source.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

class DiskSource final : public TrafficSource {
 public:
  explicit DiskSource(const SourceContext& context)
      : TrafficSource(context.procfs / "diskstats", quantity::read, quantity::written, 512),
        disks_(context.sysfs / "block") {}

  /// Partitions, RAID, device mapper and loop devices have no hardware of their own. Neither has
  /// the head of a multipath NVMe disk, whose paths are listed too.
  bool is_counted(std::string_view name) const override {
    std::string entry(name);
    std::ranges::replace(entry, '/', '!');
    const fs::path device = disks_ / entry / "device";
    return is_present(device) && !resolved(device).filename().native().starts_with("nvme-subsys");
  }

 private:
  std::optional<Row> parse(std::string_view line) const override {
    take_word(line);
    take_word(line);
    const std::string_view name = take_word(line);
    return pick(name, line, 2, 6);
  }

  fs::path disks_;
};

Discovery discover_disk(const SourceContext& context) {
  auto source = std::make_unique<DiskSource>(context);
  const fs::path disks = context.sysfs / "block";
  if (std::ranges::none_of(list_folder(disks),
                           [&](const std::string& name) { return source->is_counted(name); })) {
    return {.problem = "no physical disk in " + disks.native()};
  }
  return HostSource::try_out(std::move(source));
}

}  // namespace

extern const SourceType disk_source{
    .name = "disk",
    .description = "Disk traffic of the node",
    .discover = discover_disk,
    .pace = Pace::resource,
    .can_block = false,
};

}  // namespace jobwatt::measure
