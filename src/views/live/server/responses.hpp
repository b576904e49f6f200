#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "views/http/server.hpp"

namespace jobwatt::views::live {

inline constexpr std::string_view json_type = "application/json";

/// With the fields that keep other sites' pages, and caches, away from it.
http::Response response_with(std::string body, std::string_view content_type = json_type,
                             int status = 200);

http::Response refusal_with(int status, std::string_view why);

/// What `answer` returns, or the refusal that goes with what it throws.
http::Response unless_it_fails(const std::function<http::Response()>& answer);

}  // namespace jobwatt::views::live
