#pragma once

#include <memory>

#include "api/dtunet.h"
#include "models/model_file.hpp"

namespace dtunet::embedding {

using SharedModel = std::shared_ptr<const models::Model>;

/// A built-in model is read once, so that a context knows it again.
SharedModel shared_model(const std::string& name_or_path);

}  // namespace dtunet::embedding

struct dtunet_model {
  dtunet::embedding::SharedModel shared;
};
