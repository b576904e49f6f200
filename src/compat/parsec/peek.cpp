#include "compat/parsec/peek.hpp"

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "base/error.hpp"

namespace jobwatt::compat::peek {
namespace {

/// The end of a job is noticed this soon, however seldom values are wanted.
constexpr Nanos longest_pause = 1s;

JobSnapshot narrowed(JobSnapshot view, std::optional<int> rank, bool may_still_come) {
  if (!rank) return view;
  std::erase_if(view.ranks,
                [&](const RankSnapshot& each) { return each.contents.schema.rank != *rank; });
  if (view.ranks.empty() && !(may_still_come && view.running)) {
    throw Error(fmt::format("nothing is known of a rank {}; without --rank, all are shown", *rank));
  }
  return view;
}

}  // namespace

void show_header(SnapshotSource& subject, const PeekOptions& request, const views::Output& out) {
  out(header_text(narrowed(subject.look(), request.rank, false), request.layout));
}

void show_data(SnapshotSource& subject, const PeekOptions& request, const views::Output& out) {
  Deadline due = after(0s);
  for (bool is_first = true;;) {
    const bool is_due = passed(due);
    const JobSnapshot view = narrowed(subject.look(), request.rank, request.every.has_value());
    if (is_due || !view.running) {
      out(data_text(view, request.layout, std::exchange(is_first, false)));
      if (!request.every || !view.running) return;
      due = std::max(due + *request.every, after(0s));
    }
    std::this_thread::sleep_until(std::min(due, after(longest_pause)));
  }
}

}  // namespace jobwatt::compat::peek
