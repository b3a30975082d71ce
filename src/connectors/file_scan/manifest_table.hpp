#pragma once

#include "connectors/file_scan/file_manifest.hpp"
#include "connectors/file_scan/file_scan_table.hpp"

namespace tenon {

/// Returns the files of `manifest` as a table. It answers what it can from the manifest, and a scan opens only the
/// files that the manifest's statistics do not rule out.
TableProviderPtr make_manifest_table(FileScanSpec spec, std::shared_ptr<const FileManifest> manifest,
                                     const Settings& settings);

}  // namespace tenon
