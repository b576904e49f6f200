#pragma once

#include <string>

#include "sampler/recorder.hpp"
#include "sampler/storage.hpp"

namespace jobwatt {

/// Empty if the recording and its summary are where they belong.
struct StorageFailure {
  std::string packed_summary;
  fs::path rescued_to;
};

/// The writing thread's whole life: until the recorder closes, it appends what has been collected
/// to the recording, about once a second, and analyses it, so that the summary is ready at the end.
StorageFailure write_recording(Recorder& recorder, const Header& header, const fs::path& path,
                               Nanos sync_period, const Storage::Complaint& complain);

}  // namespace jobwatt
