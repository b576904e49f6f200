#include "views/report/json_parts.hpp"

#include "analysis/timeline.hpp"

namespace jobwatt::views {
namespace {

Json figures_json(const analysis::RegionFigures& figures) {
  return Object()
      .add("duration_s", figures.duration_s)
      .add("energy", energy_json(figures.energy))
      .add("job_share", job_share_json(figures.share, figures.duration_s).done())
      .add("mean_watts", figures.mean_watts())
      .add("split", split_json(figures.split))
      .done();
}

}  // namespace

Json energy_json(const analysis::Energy& energy) {
  return Object()
      .add("joules", energy.known_joules())
      .add("estimated_joules", when(energy.available(), energy.estimated_joules))
      .add("low_joules", when(energy.has_range(), energy.joules - energy.below_joules))
      .add("high_joules", when(energy.has_range(), energy.high_joules()))
      .add("basis", energy.basis())
      .add("covers", analysis::coverage_names(energy.covers))
      .add("missing_s", energy.missing_s < 1e-9 ? 0.0 : energy.missing_s)
      .done();
}

Json warning_json(const analysis::Warning& warning) {
  return Object()
      .add("code", warning.code)
      .add("host", text_or_null(warning.host))
      .add("message", warning.message)
      .done();
}

Object job_share_json(const analysis::Energy& share, double seconds) {
  return Object()
      .add("energy", energy_json(share))
      .add("mean_watts", when(share.available() && seconds > 0, share.joules / seconds))
      .add("too_small_to_resolve", share.is_unresolved());
}

Object whole_share_json(const analysis::Energy& share, const analysis::Energy& total,
                        const std::string& rule, double seconds) {
  const double rest = total.joules > 0 ? std::max(0.0, 1 - share.joules / total.joules) : 0;
  return job_share_json(share, seconds)
      .add("rule", text_or_null(rule))
      .add("remainder", energy_json(total.scaled(rest)));
}

Object headline_json(const analysis::RunSummary& run) {
  return Object()
      .add("schema", 1)
      .add("id", run.id())
      .add("name", text_or_null(run.header.run.name))
      .add("tags", Json(run.tags))
      .add("started_at", run.started ? Json(format_utc(*run.started)) : Json())
      .add("state", to_string(run.state))
      .add("exit_code", run.exit_code)
      .add("signal", run.signal)
      .add("job_id", text_or_null(run.header.run.job_id))
      .add("duration_s", run.duration_s)
      .add("mean_watts", run.mean_watts())
      .add("energy", energy_json(run.energy))
      .add("job_share", whole_share_json(run.share, run.energy, run.share_rule, run.duration_s)
                            .add("unmarked", energy_json(run.marks.unmarked_share(run.share)))
                            .done());
}

Json finding_json(const advice::Finding& finding) {
  return Object()
      .add("code", finding.code)
      .add("message", finding.message())
      .add("at_stake", energy_json(finding.at_stake))
      .done();
}

Json split_json(const analysis::Split& split) {
  return Object()
      .add("cpu", energy_json(split.cpu))
      .add("dram", energy_json(split.dram))
      .add("gpu", energy_json(split.gpu))
      .add("other", energy_json(split.other))
      .done();
}

Json regions_json(const analysis::RunSummary& run) {
  return array_of(by_own_energy(run.marks), [](const auto* entry) {
    const analysis::RegionSummary& region = entry->second;
    const std::optional<analysis::NoFit> obstacle = region.obstacle();
    return Object()
        .add("name", entry->first)
        .add("calls", region.calls)
        .add("attribution", to_string(region.attribution()))
        .add("not_fitted", obstacle ? Json(to_string(*obstacle)) : Json())
        .add("inclusive", figures_json(region.inclusive))
        .add("own", figures_json(region.own))
        .add("idle", energy_json(region.idle))
        .done();
  });
}

Json counters_json(const analysis::RunSummary& run) {
  return array_of(run.marks.counters, [&](const auto& entry) {
    const analysis::CounterSummary& counter = entry.second;
    const std::optional<double> total = counter.total();
    const std::optional<std::int64_t> exact = counter.exact_total();
    const auto per = [&](double amount) {
      return total && amount > 0 ? Json(*total / amount) : Json();
    };
    const bool is_set = counter.sets > 0;
    return Object()
        .add("name", entry.first)
        .add("type", to_string(counter.type))
        .add("total", exact ? Json(*exact) : per(1))
        .add("per_second", per(run.duration_s))
        .add("per_joule", total ? run.per_joule(*total) : std::nullopt)
        .add("last", when(is_set, counter.last))
        .add("mean", when(is_set, counter.mean()))
        .add("max", when(is_set, counter.maximum))
        .done();
  });
}

Json control_json(const analysis::RunSummary& run) {
  return array_of(commands_of(run), [](const analysis::TimedCommand& command) {
    return Object().add("time_s", to_seconds(command.time)).add("command", command.text).done();
  });
}

}  // namespace jobwatt::views
