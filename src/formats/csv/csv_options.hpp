#pragma once

#include "common/options.hpp"
#include "common/settings.hpp"

namespace tenon {

/// Throws if a CSV option has an invalid or a refused value. Returns `options` with the defaults that come from
/// `settings`.
Options resolve_csv_options(Options options, const Settings& settings);

}  // namespace tenon
