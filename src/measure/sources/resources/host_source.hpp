#pragma once

#include <memory>

#include "measure/sources/common/file_source.hpp"

namespace jobwatt::measure {

/// A source that takes the resources of the whole node from one file of /proc.
class HostSource : public Source {
 public:
  /// The source, if a first reading works.
  static Discovery try_out(std::unique_ptr<HostSource> source);

 protected:
  explicit HostSource(fs::path path);
  const SensorFile& file() const { return file_; }

 private:
  SensorFile file_;
};

}  // namespace jobwatt::measure
