// A file is the header's length in 8 bytes, a JSON header, and the tensors' bytes without gaps.
#include "io/safetensors.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <nlohmann/json.hpp>

#include "io/text/json.hpp"
#include "io/text/json_input.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

using nlohmann::json;

constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
constexpr const char* kMetadataKey = "__metadata__";

struct TypeName {
  DType dtype;
  std::string_view name;
};

constexpr std::array<TypeName, 7> kTypeNames{{{DType::u8, "U8"},
                                              {DType::i32, "I32"},
                                              {DType::i64, "I64"},
                                              {DType::f16, "F16"},
                                              {DType::bf16, "BF16"},
                                              {DType::f32, "F32"},
                                              {DType::f64, "F64"}}};

/// One tensor, as the header describes it.
struct Entry {
  std::string name;
  DType dtype;
  Shape shape;
  int64_t begin;
  int64_t end;
};

/// A name from the file, escaped so that a message stays on one line.
std::string escaped(const std::string& name) { return json(name).dump(); }

std::string_view header_text(std::span<const std::byte> bytes) {
  const std::string_view text = text_of(bytes);
  if (text.size() <= kLengthBytes || text[kLengthBytes] != '{') {
    const bool zip_or_pickle = text.starts_with("PK\x03\x04") || text.starts_with('\x80');
    if (!zip_or_pickle) fail("is not a safetensors file");
    fail(
        "looks like a PyTorch checkpoint, which only Python can open; save its state dict with "
        "safetensors.torch.save_file, as docs/pytorch.md shows, and give that to `dtunet import`");
  }
  const auto length = load<uint64_t>(bytes.data());
  if (length > std::min<uint64_t>(text.size() - kLengthBytes, kLongestHeader)) {
    fail("is cut short or damaged: a header of {} bytes in a file of {}; copy it again", length,
         text.size());
  }
  return text.substr(kLengthBytes, length);
}

std::vector<int64_t> whole_numbers(const json& list, const std::string& name) {
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), [](const json& number) {
        return number.is_number_unsigned() && number.get<int64_t>() >= 0;
      })) {
    fail("is damaged: tensor {} has a size or offset that is not a whole number", escaped(name));
  }
  return list.get<std::vector<int64_t>>();
}

Entry parse_entry(const std::string& name, const json& fields) {
  const auto type_name = fields.at("dtype").get<std::string>();
  const auto* type = std::ranges::find(kTypeNames, type_name, &TypeName::name);
  if (type == kTypeNames.end()) {
    fail("tensor {} has the unsupported type {}; save it as F32", escaped(name),
         escaped(type_name));
  }
  Shape shape = whole_numbers(fields.at("shape"), name);
  const std::vector<int64_t> offsets = whole_numbers(fields.at("data_offsets"), name);
  if (offsets.size() != 2 ||
      offsets[1] - offsets[0] != element_count(shape) * size_of(type->dtype)) {
    fail("is damaged: the bytes of tensor {} do not fit its shape {}", escaped(name),
         to_string(shape));
  }
  return {name, type->dtype, std::move(shape), offsets[0], offsets[1]};
}

/// Once the entries tile the data, they cannot ask for more memory than the file has bytes.
void expect_tiling(std::vector<Entry>& entries, int64_t data_bytes) {
  std::ranges::sort(entries, {},
                    [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
  int64_t end = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != end) {
      fail("is damaged: tensor {} overlaps another or follows a gap", escaped(entry.name));
    }
    end = entry.end;
  }
  if (end != data_bytes) {
    fail("is cut short or damaged: its tensors take {} bytes and it holds {}; copy it again", end,
         data_bytes);
  }
}

TensorFile parse(std::span<const std::byte> bytes) {
  const std::string_view text = header_text(bytes);
  const std::span data = bytes.subspan(kLengthBytes + text.size());
  if (const auto fault = json_fault(text)) fail("is damaged: its header {}; copy it again", *fault);
  const json header = json::parse(text);

  TensorFile file;
  std::vector<Entry> entries;
  for (const auto& item : header.items()) {
    if (item.key() != kMetadataKey) {
      entries.push_back(parse_entry(item.key(), item.value()));
    } else if (!item.value().is_null()) {
      item.value().get_to(file.metadata);
    }
  }
  expect_tiling(entries, std::ssize(data));
  for (const Entry& entry : entries) {
    file.tensors[entry.name] =
        Tensor::from_bytes(data.data() + entry.begin, entry.shape, entry.dtype);
  }
  return file;
}

}  // namespace

TensorFile parse_safetensors(std::span<const std::byte> bytes, const std::string& name_for_errors) {
  try {
    return about(name_for_errors, [&] { return parse(bytes); });
  } catch (const json::exception&) {
    fail("{}: is damaged: its header is not a valid list of tensors; copy it again",
         name_for_errors);
  }
}

TensorFile read_safetensors(const std::filesystem::path& path) {
  return parse_safetensors(MappedFile(path).bytes(), path);
}

Bytes encode_safetensors(const TensorFile& file) {
  // The widest types come first, which aligns every tensor without gaps.
  std::vector<std::pair<std::string, Tensor>> tensors(file.tensors.begin(), file.tensors.end());
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const auto& named) { return size_of(named.second.dtype()); });

  json header = json::object();
  if (!file.metadata.empty()) header[kMetadataKey] = file.metadata;
  int64_t data_bytes = 0;
  for (const auto& [name, tensor] : tensors) {
    if (name == kMetadataKey) fail("a tensor cannot be saved under the name {}", name);
    if (!tensor.defined()) fail("cannot save the tensor {}, which is absent", name);
    header[name] = {
        {"dtype", std::ranges::find(kTypeNames, tensor.dtype(), &TypeName::dtype)->name},
        {"shape", tensor.shape()},
        {"data_offsets", {data_bytes, data_bytes + tensor.bytes()}}};
    data_bytes += tensor.bytes();
  }
  std::string text = json_text(header);
  const uint64_t length = (text.size() + 7) / 8 * 8;
  text.resize(length, ' ');

  Bytes bytes(kLengthBytes + length + data_bytes);
  std::memcpy(bytes.data(), &length, kLengthBytes);
  std::byte* next = std::ranges::copy(bytes_of(text), bytes.data() + kLengthBytes).out;
  for (const auto& named : tensors) {
    const Tensor on_host = named.second.to(Device::cpu());
    next = std::copy_n(static_cast<const std::byte*>(on_host.raw()), on_host.bytes(), next);
  }
  return bytes;
}

}  // namespace dtunet::io
