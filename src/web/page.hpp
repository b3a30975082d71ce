#pragma once

#include "execution/profile.hpp"

namespace tenon::web {

/// Returns a self-contained HTML document without scripts. With `is_live`, it reloads while a query is running.
std::string render_query_page(const QueryLog& log, bool is_live);

}  // namespace tenon::web
