#pragma once

#include "catalog/table_provider.hpp"

namespace tenon {

/// Returns a write-only table that is one file, which a write replaces. An empty `path` means standard output. If
/// `format_name` is empty, the extension of `path` selects it.
TableProviderPtr make_single_file_destination(const std::string& format_name, const std::string& path);

}  // namespace tenon
