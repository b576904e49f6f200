#include "measure/sources/source.hpp"

#include <algorithm>

namespace jobwatt::measure {

void Sample::exclude(SeriesIndex series) {
  if (series >= excluded_.size()) excluded_.resize(series + 1);
  excluded_[series] = true;
}

void Sample::clear(bool is_last) {
  is_last_ = is_last;
  std::ranges::fill(values_, recording::no_reading);
  failure_.clear();
  warnings_.clear();
  time_.reset();
}

}  // namespace jobwatt::measure
