#include "run/plugins/records.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/ids.hpp"
#include "base/text.hpp"
#include "run/plugins/built_in.hpp"

namespace jobwatt::run {
namespace {

/// Nothing in a record is quoted, and its readers look for ", " and ": ".
std::string one_word(std::string_view text, std::string_view also_unsafe) {
  std::string word(text.substr(0, 255));
  for (char& c : word) {
    if (c <= ' ' || c > '~' || c == ',' || contains(also_unsafe, {&c, 1})) c = '_';
  }
  return word;
}

std::string gaps_of(const recording::PluginResult& result) {
  Payload payload(PayloadForm::dict);
  payload.add_text("plugin_name", result.name);
  payload.add_text("state", result.state());
  payload.add("missing_nodes", result.missing_nodes);
  return payload.text();
}

}  // namespace

JobIdentity JobIdentity::sanitised() const {
  return {uid, one_word(apid, "/:"), jobid.empty() ? "0" : one_word(jobid, "/:'\"\\"),
          one_word(cmdname, ":[]{}'\"\\;`$")};
}

std::string apid_of(const recording::RunInfo& run) {
  if (!run.apid.empty()) return run.apid;
  // 48 bits are exact in any language's numbers.
  return std::to_string(parse_integer(digest_hex(run.id, 12), 16).value_or(0));
}

JobIdentity identity_of(const analysis::RunSummary& run) {
  const recording::RunInfo& info = run.header.run;
  struct stat folder{.st_uid = getuid()};
  if (!info.uid && !run.folders.empty()) ::stat(run.folders.front().c_str(), &folder);
  return {.uid = info.uid.value_or(folder.st_uid),
          .apid = apid_of(run.ids.size() > 1 ? recording::RunInfo{.id = run.id()} : info),
          .jobid = info.job_id.empty() ? "0" : info.job_id,
          .cmdname = info.command.empty() ? info.name : info.command.front()};
}

std::string_view payload_of(std::string_view line, std::string_view plugin) {
  std::string_view rest = line;
  return trim(take_word(rest) == plugin && !trim(rest).empty() ? rest : line);
}

std::vector<std::string> record_lines(const JobIdentity& job,
                                      const std::vector<recording::PluginResult>& results) {
  const JobIdentity safe = job.sanitised();
  std::vector<std::string> lines;
  const auto add = [&](std::string_view plugin, std::string_view payload) {
    lines.push_back(fmt::format("uid: {}, apid: {}, jobid: {}, cmdname: {}, plugin: {} {}",
                                safe.uid, safe.apid, safe.jobid, safe.cmdname, one_word(plugin, ""),
                                printable(payload)));
  };
  for (const recording::PluginResult& result : results) {
    const std::string output = result.output.value_or("");
    for (const std::string_view line : split(output, '\n')) {
      if (!trim(line).empty()) add(result.name, payload_of(line, result.name));
    }
    if (result.state() != "complete") add("jobwatt", gaps_of(result));
  }
  return lines;
}

std::string all_records(const analysis::RunSummary& run, PayloadForm form) {
  const std::vector<std::string> built_in = built_in_plugins();
  std::vector<recording::PluginResult> results;
  for (const std::string& name : built_in) {
    recording::PluginResult result =
        built_in_result(name, form == PayloadForm::dict ? "json-dict" : "", run);
    if (result.output) results.push_back(std::move(result));
  }
  for (const recording::PluginResult& result : run.plugins) {
    if (std::ranges::count(built_in, result.name) == 0) results.push_back(result);
  }
  return join(record_lines(identity_of(run), results), "\n") + '\n';
}

}  // namespace jobwatt::run
