#pragma once

#include <vector>

#include "analysis/presence.hpp"
#include "analysis/tracks.hpp"
#include "recording/marks.hpp"

namespace jobwatt {

class Ledger;
struct NodeBooks;

/// Looks on while a recording is analysed.
class AnalysisObserver {
 public:
  virtual ~AnalysisObserver() = default;
  /// `fresh` says for each track whether no other recording has counted it in this span.
  virtual void entered(Span span, const Tracks& tracks, const std::vector<bool>& fresh,
                       const Ledger& ledger) = 0;
  virtual void marked(const Marks& marks, const Presence& presence) = 0;
  virtual void end_recording(const NodeBooks& books) = 0;
};

}  // namespace jobwatt
