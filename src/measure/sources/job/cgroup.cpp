#include <map>

#include "base/saturating.hpp"
#include "base/text.hpp"
#include "measure/sources/common/file_source.hpp"
#include "measure/sources/job/slurm_cgroup.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

class CgroupSource final : public FileSource {
 public:
  explicit CgroupSource(const SourceContext& context) : disks_(context.sysfs / "dev/block") {
    // Where both versions are mounted, each controller is in one of them.
    const auto locate = [&](std::string_view controller, std::string_view name) {
      const auto folder =
          context.cgroup.empty() ? find_slurm_cgroup(context, controller) : context.cgroup;
      return folder && is_present(*folder / name) ? *folder / name : fs::path();
    };
    const Device job{.name = std::string(device_name::job)};
    add_device(job);
    const auto cpu_time = [&](double scale) {
      return counter_series(job.name, quantity::cpu_time, "s", {scale, 10ms});
    };
    if (const fs::path usage = locate("cpuacct", "cpuacct.usage"); !usage.empty()) {
      add_file(job, cpu_time(1e-9), usage);
    } else if (const fs::path stat = locate("", "cpu.stat"); !stat.empty()) {
      cpu_.emplace(Table{SensorFile(stat), add_series(cpu_time(1e-6))});
    }

    fs::path memory = locate("memory", "memory.usage_in_bytes");
    if (memory.empty()) memory = locate("", "memory.current");
    if (!memory.empty()) add_file(job, gauge_series(job.name, quantity::memory, "B"), memory);

    fs::path io = locate("blkio", "blkio.throttle.io_service_bytes_recursive");
    if (io.empty()) io = locate("blkio", "blkio.throttle.io_service_bytes");
    if (io.empty()) io = locate("", "io.stat");
    if (!io.empty()) {
      io_.emplace(Table{SensorFile(io), add_series(counter_series(job.name, quantity::read, "B"))});
      add_series(counter_series(job.name, quantity::written, "B"));
    }
  }

  void read(Sample& sample) override {
    FileSource::read(sample);
    if (cpu_) read_cpu(sample);
    if (io_) read_io(sample);
  }

 private:
  struct Table {
    SensorFile file;
    SeriesIndex first_series;
  };

  void read_cpu(Sample& sample) {
    const auto text = cpu_->file.whole(buffer_);
    if (const auto microseconds = keyed_number(text.value_or(""), "usage_usec")) {
      sample.set(cpu_->first_series, *microseconds);
    } else {
      cpu_->file.report(sample, text, "usage_usec");
    }
  }

  /// Lines are "8:0 Read 4096" in v1 and "8:0 rbytes=4096 wbytes=0 ..." in v2. Before the first
  /// I/O there are none.
  void read_io(Sample& sample) {
    const auto text = io_->file.whole(buffer_);
    if (!text) {
      io_->file.report(sample, text, "I/O counters");
      return;
    }
    std::int64_t bytes_read = 0;
    std::int64_t bytes_written = 0;
    for (std::string_view rest = *text; !rest.empty();) {
      std::string_view line = take_line(rest);
      if (is_stacked(take_word(line))) continue;
      for (auto word = take_word(line); !word.empty(); word = take_word(line)) {
        const auto equals = word.find('=');
        const std::string_view key = word.substr(0, equals);
        const std::int64_t bytes =
            parse_integer(key == word ? take_word(line) : word.substr(equals + 1)).value_or(0);
        if (key == "Read" || key == "rbytes") saturating_add(bytes_read, bytes);
        if (key == "Write" || key == "wbytes") saturating_add(bytes_written, bytes);
      }
    }
    sample.set(io_->first_series, bytes_read);
    sample.set(io_->first_series + 1, bytes_written);
  }

  /// The I/O of RAID and LVM devices is listed again for the disks below them.
  bool is_stacked(std::string_view disk) {
    const auto known = stacked_.find(disk);
    if (known != stacked_.end()) return known->second;
    return stacked_[std::string(disk)] = !list_folder(disks_ / disk / "slaves").empty();
  }

  fs::path disks_;
  std::optional<Table> cpu_;
  std::optional<Table> io_;
  std::map<std::string, bool, std::less<>> stacked_;
  std::string buffer_;
};

Discovery discover_cgroup(const SourceContext& context) {
  if (context.cgroup_scope == CgroupScope::none && context.cgroup.empty()) {
    return {.problem = "only used where the measured work is a whole Slurm step or job"};
  }
  return FileSource::conclude(
      std::make_unique<CgroupSource>(context),
      (context.procfs / "self/cgroup").native() + " names no readable cgroup of a Slurm step");
}

}  // namespace

extern const SourceType cgroup_source{
    .name = "cgroup",
    .description = "CPU time, memory and I/O of a Slurm job",
    .discover = discover_cgroup,
    .pace = Pace::resource,
    .can_block = false,
    .measures_job = true,
};

}  // namespace jobwatt::measure
