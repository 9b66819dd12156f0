#pragma once

#include <memory>
#include <string>

// Which layer a kernel works for. `launch` puts it before the kernel's name, which is then
//
//   up_3.0.conv1 backward: conv 16>32 at 64x64x64 (avx512)
//
// in a profile, in an NVTX range and in a GPU's error message.
namespace dtunet::kernels {

/// Copies share the text, so the tape can keep one with every op.
class LayerName {
 public:
  /// Of no layer.
  LayerName() = default;
  explicit LayerName(std::string text)
      : text_(std::make_shared<const std::string>(std::move(text))) {}

  std::string text() const { return text_ ? *text_ : std::string(); }

 private:
  std::shared_ptr<const std::string> text_;
};

enum class Pass { forward, backward };

/// While it lives, this thread's kernels and ops belong to the layer. The innermost one counts.
class LayerScope {
 public:
  explicit LayerScope(LayerName layer, Pass pass = Pass::forward);
  ~LayerScope();
  LayerScope(const LayerScope&) = delete;
  LayerScope& operator=(const LayerScope&) = delete;

  static LayerName current();

  /// The kernel's name with the current layer and pass before it.
  static std::string qualify(std::string kernel);

 private:
  LayerName layer_;
  Pass pass_;
  const LayerScope* outer_;
};

/// A launch's name, taken apart.
struct NameParts {
  std::string layer;  // may be empty
  Pass pass = Pass::forward;
  std::string kernel;
  std::string engine;  // of a convolution or a vendor's kernel; else empty

  static NameParts of(std::string name);
  std::string layer_and_pass() const;
};

}  // namespace dtunet::kernels
