#include "measure/sources/common/file_source.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"

namespace jobwatt::measure {

bool FileSource::add_file(const Device& device, Series series, const fs::path& path,
                          std::optional<std::int64_t> void_value) {
  SensorFile file(path);
  if (!file) {
    if (!failure_.denied) failure_ = failed_discovery("read", path);
    return false;
  }
  if (!has_device(device.name)) add_device(device);
  entries_.push_back({std::move(file), add_series(std::move(series)), void_value});
  return true;
}

bool FileSource::has_device(std::string_view name) const {
  return std::ranges::count(catalog().devices, name, &Device::name) > 0;
}

void FileSource::read(Sample& sample) {
  for (const Entry& entry : entries_) entry.read(sample);
}

void FileSource::read_files_of(std::string_view device, Sample& sample) const {
  for (const Entry& entry : entries_) {
    if (catalog().series[entry.series].device == device) entry.read(sample);
  }
}

void FileSource::Entry::read(Sample& sample) const {
  if (!sample.wants(series)) return;
  const auto value = file.number(sample);
  if (!value) return;
  if (value == void_value) {
    sample.fail(fmt::format("{} shows {}, so it is not measuring", file.path().native(), *value));
  } else {
    sample.set(series, *value);
  }
}

Discovery FileSource::conclude(std::unique_ptr<FileSource> source, std::string absence,
                               std::string remedy) {
  Discovery discovery = std::move(source->failure_);
  if (discovery.denied) discovery.remedy = std::move(remedy);
  return with_source(std::move(discovery), std::move(source), std::move(absence));
}

Discovery with_source(Discovery discovery, std::unique_ptr<Source> source, std::string absence) {
  if (!source->catalog().series.empty()) {
    discovery.source = std::move(source);
  } else if (discovery.problem.empty()) {
    discovery.problem = std::move(absence);
  }
  return discovery;
}

Discovery failed_discovery(std::string_view action, const fs::path& path, std::string remedy) {
  const int code = errno;
  const bool denied = code == EACCES || code == EPERM;
  return {.problem = cannot(action, path, code),
          .remedy = denied ? std::move(remedy) : "",
          .denied = denied};
}

std::string udev_remedy(std::string_view name, std::string_view subsystem, std::string_view rule) {
  return fmt::format(
      "echo 'SUBSYSTEM==\"{1}\", {2}' > /etc/udev/rules.d/60-jobwatt-{0}.rules"
      " && udevadm control --reload && udevadm trigger --subsystem-match={1}",
      name, subsystem, rule);
}

std::string readable_remedy(std::string_view name, std::string_view subsystem,
                            std::string_view match, std::string_view files) {
  // udev expands no wildcard, so find does.
  return udev_remedy(
      name, subsystem,
      fmt::format("{}, RUN+=\"/usr/bin/find /sys%p/ -name {} -exec /bin/chmod a+r {{}} +\"", match,
                  files));
}

}  // namespace jobwatt::measure
