// jobwatt-profiler ORIGIN_NS PERIOD_NS, which a sampler starts. It alone links libdw.

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "measure/profiler/profiler.hpp"
#include "run/launch/launcher.hpp"

int main(int count, char** words) try {
  using namespace jobwatt;
  const auto origin_ns = count == 3 ? parse_integer(words[1]) : std::nullopt;
  const auto period_ns = count == 3 ? parse_integer(words[2]) : std::nullopt;
  if (!origin_ns || !(period_ns > 0))
    throw UsageError(R"(this is started by "jobwatt run --profile", not by hand)");
  become_helper("profile");
  measure::profiler::run_profiler({Instant(Nanos(*origin_ns)), Nanos(*period_ns)}, run::rank_in);
  return 0;
} catch (const std::exception& error) {
  jobwatt::print_message(error.what());
  return 1;
}
