#pragma once

#include <vector>

#include "compat/ear/applications.hpp"

namespace jobwatt::compat::ear {

/// What a job did on one node, with each joule counted once. EAR's rows overlap: the batch script's
/// contains the steps', a step's contains its applications', and each of those has every GPU that
/// it sees.
class NodeWork {
 public:
  /// `rows` must outlive it.
  explicit NodeWork(const NodeRows& rows);

  /// The applications whose figures can be added, without the rows that enclose them.
  const std::vector<Application>& applications() const { return inner_; }
  /// From the first begin to the last end; nothing if no row has a length.
  std::optional<analysis::Span> span() const;
  /// The time for which one of its applications counts.
  analysis::Span counted_span(const Application& app) const;
  /// The apps row that names the job: the longest enclosing one, or else the longest.
  const AppRow* label() const;
  std::vector<int> gpus() const;

  const SpanMeans& node_watts() const { return node_watts_; }
  SpanMeans gpu_watts(int gpu) const;
  /// `sum` is for a figure of which applications have shares, and `mean` for one that each sees
  /// whole.
  SpanMeans sum(const FigureSelector& metric) const;
  SpanMeans mean(const FigureSelector& metric) const;

  /// What was wrong in the rows, and what was assumed.
  const std::vector<recording::Notice>& notices() const { return notices_; }

 private:
  void separate_enclosing(std::vector<Application> apps);
  SpanMeans gpu_watts_of_steps(const FigureSelector& watts) const;
  std::vector<SpanMeans> of_each(const FigureSelector& metric) const;
  SpanMeans with_enclosing(SpanMeans levels, const FigureSelector& metric, bool must_agree) const;
  void add_up_power();
  void note_inconsistencies();

  std::vector<Application> inner_;
  std::vector<Application> enclosing_;  ///< Disjoint; several if the job was requeued.
  SpanMeans node_watts_;
  std::vector<recording::Notice> notices_;
};

}  // namespace jobwatt::compat::ear
