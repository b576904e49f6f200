#include "site/accounting/account/claim_table.hpp"

#include <array>
#include <cmath>

#include <fmt/format.h>

#include "site/accounting/account/overclaim.hpp"

namespace jobwatt::site {
namespace {

constexpr std::string_view claim_columns =
    "job_key, number, node, begin_s, end_s, excess_joules, claim";
constexpr std::size_t claim_width = std::ranges::count(claim_columns, ',') + 1;
/// A smaller excess comes from rounded claims, or from sums that were taken in another order.
constexpr double least_excess_joules = 1e-5;

WallSpan span_in(const SqlValue& begin, const SqlValue& end) {
  return {number_in(begin).value_or(0), number_in(end).value_or(0)};
}

void select_claims(Database& database, std::string_view columns, const std::string& node,
                   const WallSpan& time, const Database::RowTaker& take) {
  database.query(
      fmt::format("SELECT {} FROM node_claims WHERE node = ? AND end_s > ? AND begin_s < ?",
                  columns),
      SqlRow{node, time.start, time.end}, take);
}

struct AffectedSpans {
  WallSpan affected;  ///< The excess of claims that overlap this may have changed.
  WallSpan needed;    ///< Claims that overlap this are needed to compute that excess.
};

/// A claim is judged together with those that overlap the longest one that it meets, so a change
/// reaches two claims far, and these depend on two more. Nothing if a job had the node to itself.
std::optional<AffectedSpans> spans_affected_by(Database& database, const std::string& node,
                                               WallSpan time) {
  std::array<WallSpan, 3> widened;
  bool is_contested = false;
  bool has_grown = true;
  for (WallSpan& span : widened) {
    const WallSpan before = time;
    const auto widen = [&](const SqlRow& row) {
      if (integer_in(row[0]) == 0) return;
      is_contested |= integer_in(row[0]) > 1 || number_in(row[1]) > 0;
      time.extend(span_in(row[2], row[3]));
    };
    if (has_grown) {
      select_claims(database, "count(*), max(excess_joules), min(begin_s), max(end_s)", node,
                    before, widen);
    }
    has_grown = time.start < before.start || time.end > before.end;
    span = time;
  }
  return is_contested ? std::optional(AffectedSpans{widened.front(), widened.back()})
                      : std::nullopt;
}

void find_changes_on(Database& database, const std::string& node, const AffectedSpans& spans,
                     std::map<std::string, Excess>& changes) {
  std::vector<SqlRow> rows;
  std::vector<NodeClaim> claims;
  select_claims(database, "job_key, number, begin_s, end_s, excess_joules, claim", node,
                spans.needed, [&](const SqlRow& row) {
                  rows.emplace_back(row.begin(), row.end() - 1);
                  claims.push_back(decode_claim(text_in(row.back())));
                });
  const std::vector<double> excess = excess_joules(claims);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const SqlRow& row = rows[i];
    const bool is_affected = span_in(row[2], row[3]).gap_to(spans.affected) < 0;
    if (is_affected && std::abs(excess[i] - number_in(row[4]).value_or(0)) > least_excess_joules) {
      changes[text_in(row[0])][integer_in(row[1])] = excess[i];
    }
  }
}

void reduce_share(AccountedJob& job, NodePart& part, double joules) {
  if (joules <= least_excess_joules || !(part.figures.joules > 0)) return;
  const Figures before = part.figures;
  const double fraction = std::min(joules / *before.joules, 1.0);
  part.figures.subtract_energy(before, fraction);
  job.figures.subtract_energy(before, fraction);
  job.reduced = true;
}

}  // namespace

void ClaimTable::enter(const std::string& id, std::vector<AccountedJob>& jobs,
                       const Excess& excess) {
  std::int64_t number = 0;
  for (AccountedJob& job : jobs) {
    for (auto& [host, part] : job.nodes) {
      for (const NodeClaim& claim : part.claims) {
        const double joules = excess.contains(number) ? excess.at(number) : 0;
        reduce_share(job, part, joules);
        // Machines that have nothing to do with each other may have one name.
        const std::string node = host + ' ' + claim.boot_id;
        const WallSpan time{claim.slices.front().shared.begin_s, claim.slices.back().shared.end_s};
        rows_.insert(rows_.end(),
                     {id, number++, node, time.start, time.end, joules, encode_claim(claim)});
        touch(node, time);
      }
    }
  }
}

void ClaimTable::replace(std::span<const SqlValue> ids) {
  const std::string theirs =
      fmt::format("FROM node_claims WHERE job_key IN ({})", placeholders(ids.size()));
  database_.query("SELECT node, begin_s, end_s " + theirs, ids,
                  [&](const SqlRow& row) { touch(text_in(row[0]), span_in(row[1], row[2])); });
  database_.execute("DELETE " + theirs, ids);
  database_.insert(fmt::format("node_claims ({})", claim_columns), claim_width, rows_);
  rows_.clear();
}

std::map<std::string, Excess> ClaimTable::find_changed_excess() {
  std::map<std::string, Excess> changes;
  for (const auto& [node, time] : std::exchange(touched_, {})) {
    if (const auto spans = spans_affected_by(database_, node, time)) {
      find_changes_on(database_, node, *spans, changes);
    }
  }
  // On their other nodes they give up what they did before.
  for (auto& change : changes) {
    database_.query(
        "SELECT number, excess_joules FROM node_claims WHERE job_key = ? AND excess_joules > 0",
        SqlRow{change.first}, [&](const SqlRow& row) {
          change.second.try_emplace(integer_in(row[0]), number_in(row[1]).value_or(0));
        });
  }
  return changes;
}

void ClaimTable::touch(const std::string& node, const WallSpan& time) {
  touched_.try_emplace(node, time).first->second.extend(time);
}

}  // namespace jobwatt::site
