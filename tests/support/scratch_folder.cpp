#include "support/scratch_folder.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"

namespace jobwatt {

ScratchFolder::ScratchFolder()
    : path_(fs::temp_directory_path() / ("jobwatt-test-" + random_hex(12))) {
  fs::create_directory(path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path ScratchFolder::write(const fs::path& relative, std::string_view content) const {
  fs::path path = path_ / relative;
  fs::create_directories(path.parent_path());
  const Descriptor file = Descriptor::open(path, O_WRONLY | O_CREAT | O_TRUNC);
  if (!file || write_all(file.get(), content) != content.size()) throw Error(cannot("write", path));
  return path;
}

}  // namespace jobwatt
