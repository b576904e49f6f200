#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/sources/common/describe.hpp"
#include "measure/sources/common/sensor_file.hpp"

namespace jobwatt::measure {

/// A source whose every series is a file that holds one number.
class FileSource : public Source {
 public:
  /// Adds the series, and its device if that is new. False if the file cannot be opened.
  /// `void_value` is what the hardware shows when it has nothing to tell.
  bool add_file(const Device& device, Series series, const fs::path& path,
                std::optional<std::int64_t> void_value = std::nullopt);
  using Source::add_gpu;

  bool has_device(std::string_view name) const;
  void read(Sample& sample) override;

  /// The outcome of a search. `absence` is the problem if no file was even tried, and `remedy`
  /// applies if one was refused.
  static Discovery conclude(std::unique_ptr<FileSource> source, std::string absence,
                            std::string remedy = "");

 protected:
  void read_files_of(std::string_view device, Sample& sample) const;

 private:
  struct Entry {
    SensorFile file;
    SeriesIndex series;
    std::optional<std::int64_t> void_value;

    void read(Sample& sample) const;
  };

  std::vector<Entry> entries_;
  Discovery failure_;
};

/// Gives `discovery` the source if that has any series. If not, `absence` is the problem, unless
/// there is one already.
Discovery with_source(Discovery discovery, std::unique_ptr<Source> source, std::string absence);

/// No source, because an action on `path` failed as errno says. `remedy` applies to a refusal.
Discovery failed_discovery(std::string_view action, const fs::path& path, std::string remedy = "");

/// A command for root that installs a udev rule and applies it to the devices that exist.
std::string udev_remedy(std::string_view name, std::string_view subsystem, std::string_view rule);

/// The same for a rule that lets everyone read `files`, below a device's folder in /sys.
std::string readable_remedy(std::string_view name, std::string_view subsystem,
                            std::string_view match, std::string_view files);

}  // namespace jobwatt::measure
