#pragma once

#include <optional>

#include "measure/sampler/connection.hpp"
#include "measure/sampler/plan.hpp"

namespace jobwatt::measure {

/// How long a forwarder outlives its sampler, for a server that is away.
inline constexpr Nanos forwarder_timeout = 5min;

/// With --live, starts the process that sends the recording to a server. It reads the file as
/// anyone could, so the network can hold up neither the sampler nor the job.
class ForwarderLink {
 public:
  ForwarderLink(const SamplerPlan& plan, const fs::path& recording);

  /// Once the recording is whole: waits a moment, since a scheduler kills what outlives the job,
  /// and returns what the user should know if the server still lacks some of it.
  std::optional<recording::Notice> finish();

 private:
  const SamplerPlan& plan_;
  SamplerConnection connection_;
  std::string problem_;
};

}  // namespace jobwatt::measure
