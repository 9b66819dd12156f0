dtunet_library(models dtunet_layers dtunet_io)
target_link_libraries(dtunet_models PRIVATE nlohmann_json::nlohmann_json)
dtunet_embed(builtin.cpp pretrained)
