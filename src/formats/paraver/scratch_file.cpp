#include "formats/paraver/scratch_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"

namespace jobwatt::formats::paraver {

void ScratchFile::append(std::string_view bytes) {
  pending_ += bytes;
  if (pending_.size() >= 1U << 20) store();
}

void ScratchFile::store() {
  if (!file_) {
    std::string name = folder_ / ".jobwatt-XXXXXX";
    file_ = Descriptor(::mkostemp(name.data(), O_CLOEXEC));
    if (!file_) throw Error(cannot("make a temporary file in", folder_));
    ::unlink(name.c_str());
  }
  if (write_all(file_.get(), pending_) < pending_.size()) {
    throw Error(cannot("write a temporary file in", folder_) + "; --out can name another folder");
  }
  stored_ += pending_.size();
  pending_.clear();
}

void ScratchFile::read(std::uint64_t offset, std::span<char> into) const {
  while (!into.empty() && offset < stored_) {
    const ssize_t count =
        ::pread(file_.get(), into.data(), std::min<std::uint64_t>(into.size(), stored_ - offset),
                static_cast<off_t>(offset));
    if (count <= 0)
      throw Error(cannot("read a temporary file in", folder_, count < 0 ? errno : EIO));
    offset += count;
    into = into.subspan(count);
  }
  if (!into.empty()) pending_.copy(into.data(), into.size(), offset - stored_);
}

}  // namespace jobwatt::formats::paraver
