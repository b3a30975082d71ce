#pragma once

#include <memory>

#include "filesystem/s3/s3_config.hpp"

namespace Aws::S3 {
class S3Client;
}

namespace tenon {

/// Returns the AWS SDK's client for the endpoint, the proxy and the credentials of `config`. Equal configurations share
/// one. Throws if the configured credential providers have no credentials.
std::shared_ptr<Aws::S3::S3Client> get_s3_connection(const S3Config& config);

}  // namespace tenon
