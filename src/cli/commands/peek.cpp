#include "compat/parsec/peek.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/command.hpp"
#include "compat/parsec/view.hpp"
#include "recording/run_folder.hpp"

namespace jobwatt::cli {
namespace {

compat::peek::PeekOptions peek_request(const Invocation& invocation) {
  using enum compat::peek::Layout;
  const std::map<std::string, compat::peek::Layout> layouts{
      {"text", text}, {"json", json}, {"parsec", parsec}, {"xml", xml}};
  compat::peek::PeekOptions request{.layout = layouts.at(invocation.option(
                                        "format", invocation.has("parsec") ? "parsec" : "text")),
                                    .rank = parse_integer<int>(invocation.option("rank")),
                                    .every = parse_duration(invocation.option("every", "1s"))};
  if (invocation.has("rank") && request.rank.value_or(-1) < 0) {
    throw UsageError(R"(--rank takes a number from 0, and not ")" + invocation.option("rank") +
                     '"');
  }
  if (request.every.value_or(0s) < 1ms) {
    throw UsageError(R"(--every takes a time from 1ms, such as 500ms or 2s, and not ")" +
                     invocation.option("every") + '"');
  }
  if (invocation.has("once")) request.every.reset();
  return request;
}

int run_peek(const Invocation& invocation) {
  const std::vector<std::string>& operands = invocation.operands;
  const std::string part = operands.empty() ? "" : operands.back();
  if ((part != "header" && part != "data") ||
      operands.size() > (invocation.has("parsec") ? 1 : 2)) {
    throw UsageError(R"(say "jobwatt peek [RUN] header|data", or )"
                     R"("jobwatt peek --parsec NAME_OR_FILE header|data")");
  }
  const compat::peek::PeekOptions request = peek_request(invocation);
  if (part == "data" && request.layout == compat::peek::Layout::xml) {
    throw UsageError("PaRSEC's XML holds only the header; for data, use --format parsec");
  }
  const std::string runs = invocation.settings().out;
  const auto subject = invocation.has("parsec")
                           ? compat::peek::watch_segment(invocation.option("parsec"))
                           : compat::peek::watch_run(recording::resolve_run(
                                 operands.size() == 2 ? operands.front() : runs, runs));
  (part == "header" ? compat::peek::show_header : compat::peek::show_data)(*subject, request,
                                                                           print_now);
  return 0;
}

}  // namespace

Command peek_command() {
  return {.name = "peek",
          .summary = "Print a running job's counters by rank and thread",
          .operands = "[RUN] header|data",
          .example =
              "jobwatt peek header\n"
              "jobwatt peek jobwatt-runs/slurm-lumi-4711.0 data --once",
          .description =
              "\"header\" lists the counters that the job has. \"data\" prints their values until "
              "the job ends.",
          .groups = {SettingGroup::storage},
          .options = {{"once", "", "Print the values once, and exit"},
                      {"every", "TIME", "Time between prints (default: 1s)"},
                      {"rank", "N", "Show only this rank"},
                      {"format",
                       "FORMAT",
                       "text, json, parsec (the layout of PaRSEC's reader) or xml (default: text, "
                       "or parsec with --parsec)",
                       {"text", "json", "parsec", "xml"}},
                      {"parsec", "NAME_OR_FILE",
                       "Read a PaRSEC program's shared-memory segment instead of a run"}},
          .run = run_peek};
}

}  // namespace jobwatt::cli
