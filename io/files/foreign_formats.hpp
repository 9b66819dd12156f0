#pragma once

#include <filesystem>

namespace dtunet::io {

/// Fails, with the way out, for the name of a format that is met beside ours and is not read.
void refuse_foreign_format(const std::filesystem::path& path);

}  // namespace dtunet::io
