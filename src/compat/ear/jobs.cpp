#include "compat/ear/jobs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <span>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "compat/ear/parse_row.hpp"

namespace jobwatt::compat::ear {
namespace {

/// EAR's database keeps fewer digits than its files do, and so may a spreadsheet.
bool agree(double left, double right) {
  return std::abs(left - right) <= 1e-4 * std::max(left, right);
}

bool agree(const RowFigures& left, const RowFigures& right) {
  return agree(left[Column::node_watts], right[Column::node_watts]);
}

/// A node that two files spell in two ways would be counted twice.
class HostNames {
 public:
  /// The first name of this node, whatever the letter case, and with or without its domain.
  std::string first_of(const std::string& host) {
    const std::string lower = lower_case(host);
    const std::string bare = lower.substr(0, lower.find('.'));
    std::vector<std::string>& names = by_bare_name_[bare];
    const auto same = std::ranges::find_if(names, [&](const std::string& name) {
      return lower == bare || lower_case(name) == bare || lower_case(name) == lower;
    });
    return same == names.end() ? names.emplace_back(host) : *same;
  }

 private:
  std::map<std::string, std::vector<std::string>> by_bare_name_;
};

/// The nodes of a job whose summary says how many each step had, and not which.
class UnnamedNodes {
 public:
  /// A step gets the least busy ones, so that steps that ran side by side fit into their job.
  std::vector<std::string> place(const AppId& step, std::size_t nodes, double seconds) {
    std::vector<std::string>& hosts = hosts_[step];
    if (hosts.size() == nodes) return hosts;
    busy_s_.resize(std::max(busy_s_.size(), nodes));
    std::vector<std::size_t> order(busy_s_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t node) { return busy_s_[node]; });
    hosts.clear();
    for (const std::size_t node : std::span(order).first(nodes)) {
      hosts.push_back(fmt::format("unnamed-{}", node + 1));
      if (!step.spans_job()) busy_s_[node] += seconds;
    }
    return hosts;
  }

 private:
  std::vector<double> busy_s_;
  std::map<AppId, std::vector<std::string>> hosts_;
};

/// The energy of the batch row or, without one, the sum of the steps.
double stated_joules_of(const NodeRows& node) {
  double of_batch = 0;
  double of_steps = 0;
  for (const auto& [app, rows] : node.by_app) {
    for (const AppRow& row : rows.apps) {
      const double joules = row.figures[Column::node_watts] * row.seconds;
      if (app.spans_job()) {
        of_batch = std::max(of_batch, joules);
      } else {
        of_steps += joules;
      }
    }
  }
  return of_batch > 0 ? of_batch : of_steps;
}

class JobReader {
 public:
  explicit JobReader(const std::vector<fs::path>& files) : files_(files) {}

  std::map<std::int64_t, JobRows> read() && {
    // Joined files come last, so that a node's own file wins where they differ.
    std::vector<std::size_t> order(files_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_partition(order, [&](std::size_t file) { return !is_joined(file); });
    ProgressBar bar("Reading EAR's files", order.size());
    for (std::size_t done = 0; done < order.size(); bar.show(++done)) read_rows(order[done]);
    place_loops_of_unknown_job();
    place_summaries(std::move(summaries_by_node_));
    place_summaries(std::move(summaries_of_means_));
    if (jobs_.empty()) {
      throw Error("there is nothing to import: " +
                  (unplaced_.empty() ? lacks_rows(0) : unplaced_.front().message));
    }
    for (auto& [id, job] : jobs_) {
      std::ranges::copy(unplaced_, std::back_inserter(job.begin()->second.notices));
      for (auto& [host, node] : job) {
        for (auto& [app, rows] : node.by_app) sort_loops(rows.loops, node);
      }
    }
    return std::move(jobs_);
  }

 private:
  bool is_joined(std::size_t file) const {
    const std::string name = files_[file].filename();
    return name == joined_apps_name || name == joined_loops_name || name == "app.csv";
  }

  std::string place(const RowOrigin& origin) const {
    return fmt::format("{}:{}", files_[origin.file].native(), origin.line);
  }

  std::string lacks_rows(std::size_t file) const {
    return files_[file].native() + " has a header, but no rows";
  }

  void read_rows(std::size_t file) {
    RowReader table(files_[file]);
    // A row that was left out may have been any job's.
    std::map<std::int64_t, NodeRows*> last_nodes;
    while (table.next()) {
      if (table.columns().kind() == FileKind::summary) {
        add_summary_row(table, file, last_nodes);
        continue;
      }
      const RowOwner owner = parse_owner(table);
      NodeRows& node = jobs_[owner.job][hosts_.first_of(owner.host)];
      last_nodes[owner.job] = &node;
      if (table.columns().has_misplaced_names() &&
          !std::exchange(warned_of_names_[owner.job], true)) {
        node.notices.push_back({"columns-misnamed"_warning,
                                "IO_MBS, P.MPI and GBS are left out: under this header EAR wrote "
                                "their values in another order"});
      }
      AppRows& rows = node.by_app[owner.id];
      if (table.columns().kind() == FileKind::loops) {
        rows.loops.emplace_back(parse_loop(table)).origin = {file, table.line()};
        continue;
      }
      AppRow row = parse_app(table, owner.id);
      row.origin = {file, table.line()};
      if (is_new(row, rows.apps, node)) rows.apps.push_back(std::move(row));
    }
    for (const recording::Notice& remark : table.remarks()) {
      if (last_nodes.empty()) unplaced_.push_back(remark);
      for (const auto& [job, node] : last_nodes) node->notices.push_back(remark);
    }
    // A joined file is empty if the nodes wrote none of its kind.
    if (last_nodes.empty() && table.remarks().empty() && !is_joined(file)) {
      unplaced_.push_back({"input-empty"_warning, lacks_rows(file)});
    }
  }

  void add_summary_row(RowReader& table, std::size_t file,
                       std::map<std::int64_t, NodeRows*>& last_nodes) {
    auto [owner, nodes, row] = parse_summary(table);
    row.origin = {file, table.line()};
    const bool is_mean = owner.host.empty();
    JobRows& job = (is_mean ? summaries_of_means_ : summaries_by_node_)[owner.job];
    for (const std::string& host : is_mean ? unnamed_[owner.job].place(owner.id, nodes, row.seconds)
                                           : std::vector{hosts_.first_of(owner.host)}) {
      NodeRows& node = job[host];
      std::vector<AppRow>& known = node.by_app[owner.id].apps;
      if (is_new(row, known, node)) known.push_back(row);
      last_nodes[owner.job] = &node;
    }
    std::vector<recording::Notice>& notices = last_nodes[owner.job]->notices;
    if (nodes > 1 &&
        std::ranges::count(notices, "nodes-averaged"_warning, &recording::Notice::code) == 0) {
      notices.push_back({"nodes-averaged"_warning,
                         "eacct's summary has only the mean of a step's nodes, so all are shown "
                         "alike; \"eacct -l\" lists each"});
    }
  }

  /// Where other files tell more of a job, its summary only serves to check their total.
  void place_summaries(std::map<std::int64_t, JobRows> summaries) {
    for (auto& [id, summary] : summaries) {
      double joules = 0;
      for (const auto& [host, node] : summary) joules += stated_joules_of(node);
      NodeRows& first = jobs_.try_emplace(id, std::move(summary)).first->second.begin()->second;
      first.stated_joules = joules;
    }
  }

  bool is_new(const AppRow& row, const std::vector<AppRow>& known, NodeRows& node) const {
    const auto repeats = [&](const AppRow& other) {
      return (other.start == row.start || !other.start || !row.start) &&
             agree(other.seconds, row.seconds) && agree(other.figures, row.figures);
    };
    if (std::ranges::any_of(known, repeats)) return false;
    if (!is_joined(row.origin.file)) return true;
    const auto original = std::ranges::find_if(known, [&](const AppRow& other) {
      return other.origin.file != row.origin.file && other.start == row.start &&
             other.by_daemon == row.by_daemon;
    });
    if (original == known.end()) return true;
    note_conflict(row.origin, original->origin, node);
    return false;
  }

  /// Loops that name no job have no clock either, so they add nothing to the job that they go to.
  void place_loops_of_unknown_job() {
    auto unknown = jobs_.extract(unknown_job);
    if (!unknown) return;
    for (auto& [host, node] : unknown.mapped()) {
      const std::string& name = host;
      const auto job =
          std::ranges::find_if(jobs_, [&](const auto& each) { return each.second.contains(name); });
      NodeRows& owner = (job == jobs_.end() ? jobs_[0] : job->second)[host];
      std::ranges::move(node.notices, std::back_inserter(owner.notices));
      for (auto& [app, rows] : node.by_app) {
        std::ranges::move(rows.loops, std::back_inserter(owner.by_app[app].loops));
      }
    }
  }

  void sort_loops(std::vector<LoopRow>& loops, NodeRows& node) const {
    std::ranges::stable_sort(loops, {}, &LoopRow::timestamp);
    std::vector<LoopRow> kept;
    std::set<std::array<double, figure_count>> unstamped;
    for (LoopRow& row : loops) {
      if (!row.timestamp) {
        if (unstamped.insert(row.figures.node).second) kept.push_back(std::move(row));
      } else if (kept.empty() || kept.back().timestamp != row.timestamp) {
        kept.push_back(std::move(row));
      } else if (!agree(kept.back().figures, row.figures)) {
        note_conflict(row.origin, kept.back().origin, node);
      }
    }
    loops = std::move(kept);
  }

  void note_conflict(const RowOrigin& dropped, const RowOrigin& kept, NodeRows& node) const {
    if (std::ranges::count(node.notices, "input-conflict"_warning, &recording::Notice::code) > 0)
      return;
    node.notices.push_back(
        {"input-conflict"_warning,
         fmt::format("{}: {} has other figures for the same application and time; wherever rows "
                     "differ so, the first is used",
                     place(dropped), place(kept))});
  }

  const std::vector<fs::path>& files_;
  HostNames hosts_;
  std::map<std::int64_t, JobRows> jobs_;
  std::map<std::int64_t, JobRows> summaries_by_node_;
  std::map<std::int64_t, JobRows> summaries_of_means_;
  std::map<std::int64_t, UnnamedNodes> unnamed_;
  std::map<std::int64_t, bool> warned_of_names_;
  std::vector<recording::Notice> unplaced_;  ///< Of files that name no job.
};

}  // namespace

std::map<std::int64_t, JobRows> read_jobs(const std::vector<fs::path>& files) {
  return JobReader(files).read();
}

}  // namespace jobwatt::compat::ear
