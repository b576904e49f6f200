#include "site/accounting/account/rur_log.hpp"

#include <zlib.h>

#include <deque>
#include <memory>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "site/accounting/account/calendar.hpp"
#include "site/accounting/account/rur_line.hpp"
#include "site/accounting/spool/run_record.hpp"

namespace jobwatt::site {
namespace {

/// An application's lines lie close together. If they do not, the account still joins them.
constexpr std::size_t most_open_applications = 4096;
constexpr std::size_t longest_line = 1U << 24;

/// What the lines of one application have said so far.
struct LoggedApplication {
  JobRecord record;
  std::optional<analysis::Energy> energy;
  bool has_energy_line = false;
  std::map<std::string, Figures> usage;  ///< By node and process; "" is the sum of all.
};

bool is_flagged(const RurLine& line, std::string_view key) { return line.number(key) == 1; }

/// Cray's is the whole node's, and measured. Our own records say where they differ.
analysis::Energy logged_energy(const RurLine& line, double joules) {
  analysis::Energy energy{
      .joules = joules,
      .missing_s = line.number("missing_seconds").value_or(0),
      .covers = is_flagged(line, "partial_node") ? analysis::Coverage{} : analysis::covers_node,
      .estimated = is_flagged(line, "estimated")};
  if (energy.estimated) energy.estimated_joules = line.number("estimated_energy").value_or(joules);
  energy.measured = !energy.estimated || energy.estimated_joules < joules;
  for (const char* part : {"cpu", "dram", "gpu"}) {
    if (is_flagged(line, fmt::format("covers_{}", part))) energy.covers |= parse_coverage(part);
  }
  return energy;
}

void take_energy(const RurLine& line, LoggedApplication& application) {
  const auto joules = line.number("energy_used");
  application.record.node_count =
      static_cast<int>(std::clamp(line.number("nodes").value_or(0), 0.0, 1e9));
  application.record.incomplete = line.value("error") || is_flagged(line, "incomplete");
  application.record.hardware_joules = line.number("energy_with_others");
  if (joules) application.energy = logged_energy(line, *joules);
  application.has_energy_line = true;
}

void take_taskstats(const RurLine& line, LoggedApplication& application) {
  Figures usage{.read_bytes = line.number("rchar"), .written_bytes = line.number("wchar")};
  if (const auto user = line.number("utime")) {
    usage.cpu_s = (*user + line.number("stime").value_or(0)) / 1e6;
  }
  const auto pid = line.value("pid");
  auto kib = line.number("max_rss");
  if (!kib) kib = line.number("rss");
  if (kib) usage.max_rss_bytes = *kib * 1024;
  application.usage[pid ? fmt::format("{} {}", line.value("nid").value_or(""), *pid) : ""] = usage;
}

void take_timestamp(const RurLine& line, JobRecord& record) {
  std::string_view words = line.payload;
  const auto time_after = [&](std::string_view label) {
    if (take_word(words) != label) throw BadRurLine("the timestamp lacks APP_START or APP_STOP");
    const std::string_view text = take_word(words);
    if (const auto time = parse_zoned_time(text)) return static_cast<double>(*time);
    throw BadRurLine(fmt::format(
        R"("{}" is no time of this time zone; name the log's, as in TZ=America/Chicago jobwatt acct add)",
        printable(text.substr(0, 40))));
  };
  const double start = time_after("APP_START");
  const double end = time_after("APP_STOP");
  record.time = {std::min(start, end), std::max(start, end)};
  record.figures.duration_s = end - start;
}

class LogReader {
 public:
  LogReader(std::string cluster, const Settings& settings, const RecordTaker& taker)
      : cluster_(std::move(cluster)), settings_(settings), taker_(taker) {}

  /// Throws BadRurLine if the line makes no sense.
  void take_line(std::string_view text) {
    if (text.size() > longest_line) throw BadRurLine("it is longer than 16 MiB");
    const auto line = RurLine::parse(text);
    if (!line) throw BadRurLine("it does not begin as RUR's records do: uid, apid, jobid, cmdname");
    if (line->plugin == "timestamp") {
      take_timestamp(*line, application_of(*line).record);
    } else if (line->plugin == "energy" || line->plugin == "taskstats") {
      if (!line->payload.ends_with(']') && !line->payload.ends_with('}'))
        throw BadRurLine("it is cut short");
      (line->plugin == "energy" ? take_energy : take_taskstats)(*line, application_of(*line));
    }
  }

  void close_all_but(std::size_t kept) {
    for (; order_.size() > kept; order_.pop_front()) {
      const auto entry = open_.find(order_.front());
      close(std::move(entry->second));
      open_.erase(entry);
    }
  }

 private:
  LoggedApplication& application_of(const RurLine& line) {
    const auto [entry, is_new] =
        open_.try_emplace(fmt::format("{} {} {}", line.uid, line.apid, line.jobid));
    LoggedApplication& application = entry->second;
    if (is_new) order_.push_back(entry->first);
    // A plugin writes once for an application, so a second line is the job's next attempt or a
    // repeat.
    const bool is_next = (line.plugin == "energy" && application.has_energy_line) ||
                         (line.plugin == "timestamp" && application.record.figures.duration_s) ||
                         (line.plugin == "taskstats" && application.usage.contains(""));
    if (is_next) close(std::exchange(application, {}));
    if (is_new || is_next) application.record = begin_record(line);
    return application;
  }

  JobRecord begin_record(const RurLine& line) const {
    JobRecord record{.route = Route::rur};
    if (line.cmdname != "N/A") record.name = line.cmdname;
    record.set_job(cluster_, line.jobid, line.apid);
    record.set_user(line.uid);
    std::string_view prefix = line.prefix;
    const auto logged = parse_period(take_word(prefix));
    if (logged && logged->end == logged->begin + 1) {
      record.time = {static_cast<double>(logged->begin), static_cast<double>(logged->begin)};
    }
    return record;
  }

  void close(LoggedApplication application) const {
    JobRecord& record = application.record;
    const bool has_sum = application.usage.contains("");
    for (const auto& [process, usage] : application.usage) {
      if (process.empty() == has_sum) record.figures.add(usage);
    }
    if (record.node_count > 0 && record.figures.duration_s >= 0) {
      record.figures.node_s = record.node_count * *record.figures.duration_s;
    }
    if (application.energy) set_energy(record, *application.energy, settings_);
    taker_.take(std::move(record));
  }

  std::string cluster_;
  const Settings& settings_;
  const RecordTaker& taker_;
  std::map<std::string, LoggedApplication> open_;
  std::deque<std::string> order_;
};

/// Logs run to gigabytes, so they are never in memory whole.
class LogLines {
 public:
  explicit LogLines(const fs::path& path) : file_(gzopen(path.c_str(), "rbe"), gzclose) {
    if (!file_) throw Error(cannot("read", path));
  }

  bool next(std::string& line) {
    line.clear();
    // NUL bytes, which a crash leaves in a log, are dropped.
    for (int byte = 0; (byte = next_byte()) != -1;) {
      const bool follows_return = std::exchange(after_return_, byte == '\r');
      if (byte == '\n' && follows_return) continue;
      if (byte == '\n' || byte == '\r') return true;
      if (byte != 0 && line.size() <= longest_line) line += static_cast<char>(byte);
    }
    return !line.empty();
  }

  std::uint64_t bytes_read() const { return std::max<z_off_t>(gzoffset(file_.get()), 0); }

  /// Why the end came too early; empty if it did not.
  const std::string& failure() const { return failure_; }

 private:
  int next_byte() {
    if (unread_.empty()) refill();
    if (unread_.empty()) return -1;
    const auto byte = static_cast<unsigned char>(unread_.front());
    unread_.remove_prefix(1);
    return byte;
  }

  void refill() {
    const int count = gzread(file_.get(), buffer_.data(), static_cast<unsigned>(buffer_.size()));
    unread_ = std::string_view(buffer_).substr(0, std::max(count, 0));
    // zlib 1.3.2 forgets at the next read that the file was cut short.
    int code = Z_OK;
    const char* text = gzerror(file_.get(), &code);
    if (code != Z_OK) failure_ = text;
  }

  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::string buffer_ = std::string(4096, '\0');
  std::string_view unread_;
  std::string failure_;
  bool after_return_ = false;
};

}  // namespace

void read_rur_log(const fs::path& path, const std::string& cluster, const Settings& settings,
                  const RecordTaker& taker) {
  LogLines lines(path);
  LogReader reader(cluster, settings, taker);
  std::error_code is_pipe;
  const std::uintmax_t size = fs::file_size(path, is_pipe);
  ProgressBar progress(is_pipe ? "" : "Reading " + printable(path.filename().native()), size);
  bool found_any = false;
  std::string line;
  for (std::size_t number = 1; lines.next(line); ++number) {
    if (number % 1024 == 0) progress.show(lines.bytes_read());
    if (!RurLine::is_meant(line)) continue;
    found_any = true;
    try {
      reader.take_line(line);
    } catch (const BadRurLine& error) {
      taker.report_error(
          fmt::format("{}:{}: left out, since {}", path.native(), number, error.what()));
    }
    reader.close_all_but(most_open_applications);
  }
  reader.close_all_but(0);
  if (const std::string& failure = lines.failure(); !failure.empty()) {
    taker.report_error("cannot read all of " + failure);
  } else if (!found_any) {
    taker.report_error(fmt::format(
        R"({} holds no RUR record, which looks like "uid: 1500, apid: 7001, jobid: 88, cmdname: ..."; for a run, name its folder)",
        path.native()));
  }
}

}  // namespace jobwatt::site
