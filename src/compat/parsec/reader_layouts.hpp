#pragma once

#include <string>

#include "measure/sources/parsec/segment.hpp"

// What PaRSEC's own reader prints, byte for byte.

namespace jobwatt::compat::peek {

/// The sections, namespaces and task classes, which come before all else.
std::string outline_text(const measure::parsec::Schema& schema);

/// Characters that no tag may hold become underscores.
std::string xml_text(const measure::parsec::Schema& schema);

/// One round of values.
std::string data_text(const measure::parsec::Contents& contents);

}  // namespace jobwatt::compat::peek
