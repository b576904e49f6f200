#pragma once

#include <string>

#include "compat/parsec/view.hpp"

namespace jobwatt::compat::peek {

enum class Layout { text, json, parsec, xml };

/// What is counted. PaRSEC's layouts describe one rank, the first.
std::string header_text(const JobSnapshot& view, Layout layout);

/// One round of values. `is_first` adds what PaRSEC's reader prints only once.
std::string data_text(const JobSnapshot& view, Layout layout, bool is_first);

}  // namespace jobwatt::compat::peek
