#include <unistd.h>

#include "compat/parsec/view.hpp"

namespace jobwatt::compat::peek {
namespace {

class SegmentSnapshots : public SnapshotSource {
 public:
  explicit SegmentSnapshots(fs::path path) : path_(std::move(path)) {}

  JobSnapshot take_snapshot() override {
    if (last_ && ::access(path_.c_str(), F_OK) != 0) return {.ranks = {{"", last_->contents}}};
    measure::parsec::Snapshot now = measure::parsec::read_segment_patiently(path_);
    bool running = now.running;
    // PaRSEC leaves its flag set when it exits.
    if (running && last_ && last_->has_same_bytes(now) &&
        !measure::parsec::may_have_writer(path_)) {
      now = measure::parsec::read_segment_patiently(path_);
      running = !last_->has_same_bytes(now);
    }
    last_ = std::move(now);
    return {.running = running, .ranks = {{"", last_->contents}}};
  }

 private:
  fs::path path_;
  std::optional<measure::parsec::Snapshot> last_;
};

}  // namespace

std::unique_ptr<SnapshotSource> watch_segment(const std::string& place) {
  std::error_code absent;
  const bool is_file =
      fs::is_regular_file(place, absent) || place.find('/', 1) != std::string::npos;
  return std::make_unique<SegmentSnapshots>(is_file ? fs::path(place)
                                                    : measure::parsec::segment_path(place));
}

}  // namespace jobwatt::compat::peek
