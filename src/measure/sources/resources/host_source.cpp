#include "measure/sources/resources/host_source.hpp"

namespace jobwatt::measure {

HostSource::HostSource(fs::path path) : file_(std::move(path)) {
  add_device({.name = std::string(device_name::host)});
}

Discovery HostSource::try_out(std::unique_ptr<HostSource> source) {
  const fs::path& path = source->file_.path();
  if (!source->file_ && !SensorFile(path)) {
    return failed_discovery("read", path, "chmod a+r " + path.native() + "  # at every boot");
  }
  Sample trial;
  source->read(trial);
  if (!trial.failure().empty()) return {.problem = trial.failure()};
  return {.source = std::move(source)};
}

}  // namespace jobwatt::measure
