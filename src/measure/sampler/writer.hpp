#pragma once

#include <string>

#include "measure/sampler/recorder.hpp"
#include "measure/sampler/storage.hpp"

namespace jobwatt::measure {

/// The body of the writing thread. Until the recorder closes, it appends what has been collected
/// to the recording, about once a second, and analyses it, so that the summary is ready at the end.
/// Returns the packed summary if the run's folder lacks some of the recording, and else nothing.
std::string write_recording(Recorder& recorder, const recording::Header& header,
                            const fs::path& path, Nanos sync_period,
                            const Storage::Listener& listener);

}  // namespace jobwatt::measure
