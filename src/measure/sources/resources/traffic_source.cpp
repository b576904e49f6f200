#include "measure/sources/resources/traffic_source.hpp"

#include "base/saturating.hpp"
#include "base/text.hpp"

namespace jobwatt::measure {

TrafficSource::TrafficSource(fs::path table, std::string_view in, std::string_view out,
                             double bytes_per_count)
    : HostSource(std::move(table)) {
  add_series(counter_series(device_name::host, in, "B", {.scale = bytes_per_count}));
  add_series(counter_series(device_name::host, out, "B", {.scale = bytes_per_count}));
}

void TrafficSource::read(Sample& sample) {
  const auto text = file().whole(buffer_);
  ++reading_;
  bool any = false;
  for (std::string_view rest = text.value_or(""); !rest.empty();) {
    if (const auto row = parse(take_line(rest))) {
      add(*row);
      any = true;
    }
  }
  if (!any) {
    file().report(sample, text, "a table of counters");
    return;
  }
  std::erase_if(members_, [&](const auto& member) { return member.second.seen_in != reading_; });
  sample.set(0, totals_[0]);
  sample.set(1, totals_[1]);
}

void TrafficSource::add(const Row& row) {
  auto known = members_.find(row.name);
  if (known == members_.end()) {
    known = members_.emplace(row.name, Member{.last = row.counts}).first;
  }
  Member& member = known->second;
  if (!member.counted && row.counts != member.last) member.counted = is_counted(row.name);
  for (std::size_t i = 0; member.counted == true && i < totals_.size(); ++i) {
    if (row.counts[i] > member.last[i]) saturating_add(totals_[i], row.counts[i] - member.last[i]);
  }
  member.last = row.counts;
  member.seen_in = reading_;
}

std::optional<TrafficSource::Row> TrafficSource::pick(std::string_view name, std::string_view text,
                                                      int in, int out) {
  std::optional<std::int64_t> first;
  for (int place = 0; place < out; ++place) {
    const std::string_view word = take_word(text);
    if (place == in) first = parse_integer(word);
  }
  const auto second = parse_integer(take_word(text));
  if (first < 0 || second < 0) return std::nullopt;
  return Row{name, {*first, *second}};
}

}  // namespace jobwatt::measure
