#include "io/centerlines/vtk_arrays.hpp"

#include <algorithm>
#include <map>
#include <sstream>

#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <zlib.h>

#include "io/limits.hpp"
#include "io/text/text.hpp"

namespace dtunet::io {
namespace {

namespace iterators = boost::archive::iterators;
using FromBase64 = iterators::transform_width<iterators::binary_from_base64<const char*>, 8, 6>;

constexpr uint64_t kBestDeflateRatio = 1032;

struct NumberType {
  size_t size;
  double (*read)(const std::byte*);

  template <class T>
  static NumberType of() {
    return {sizeof(T), [](const std::byte* bytes) { return static_cast<double>(load<T>(bytes)); }};
  }

  static NumberType named(std::string_view name) {
    static const std::map<std::string_view, NumberType> types{
        {"Int8", of<int8_t>()},     {"UInt8", of<uint8_t>()},   {"Int16", of<int16_t>()},
        {"UInt16", of<uint16_t>()}, {"Int32", of<int32_t>()},   {"UInt32", of<uint32_t>()},
        {"Int64", of<int64_t>()},   {"UInt64", of<uint64_t>()}, {"Float32", of<float>()},
        {"Float64", of<double>()}};
    if (!types.contains(name))
      fail("the type {} is no number; export the file again", excerpt(name));
    return types.at(name);
  }

  std::vector<double> values(Bytes bytes, bool big_endian) const {
    std::vector<double> numbers(bytes.size() / size);
    for (size_t i = 0; i < numbers.size(); ++i) {
      std::byte* number = &bytes[i * size];
      if (big_endian) std::reverse(number, number + size);
      numbers[i] = read(number);
    }
    return numbers;
  }
};

/// Bytes off the front of raw or base64 text. VTK pads base64 in the middle too, after a header.
class ByteReader {
 public:
  ByteReader(std::string_view text, bool is_base64) : rest_(text), is_base64_(is_base64) {}

  Bytes take(double count) {
    if (count > rest_.size() + ready_.size()) fail_short();
    const auto size = static_cast<size_t>(count);
    while (ready_.size() < size) is_base64_ ? decode_group() : ready_.push_back(std::byte(next()));
    Bytes taken = std::exchange(ready_, Bytes(ready_.begin() + size, ready_.end()));
    taken.resize(size);
    return taken;
  }

 private:
  [[noreturn]] static void fail_short() {
    fail("its data ends early; copy or export the file again");
  }

  char next() {
    if (rest_.empty()) fail_short();
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }

  void decode_group() {
    std::array<char, 4> group{};
    for (char& letter : group) {
      do letter = next();
      while (std::isspace(static_cast<unsigned char>(letter)) != 0);
    }
    try {
      FromBase64 byte(group.data());
      for (int i = 1; i < 4 && group[i] != '='; ++i, ++byte) ready_.push_back(std::byte(*byte));
    } catch (const iterators::dataflow_exception&) {
      fail("{} is not base64; copy or export the file again",
           excerpt({group.data(), group.size()}));
    }
  }

  std::string_view rest_;
  bool is_base64_;
  Bytes ready_;
};

void inflate_onto(Bytes& bytes, const Bytes& block, double size) {
  if (size > block.size() * kBestDeflateRatio)
    fail("a block of {} bytes cannot hold {}; export the file again", block.size(), size);
  const size_t start = bytes.size();
  auto length = static_cast<uLongf>(size);
  bytes.resize(start + length);
  if (uncompress(reinterpret_cast<Bytef*>(bytes.data() + start), &length,
                 reinterpret_cast<const Bytef*>(block.data()), block.size()) != Z_OK ||
      start + length != bytes.size()) {
    fail("its compressed data is damaged; copy or export the file again");
  }
}

bool has(pugi::xml_node node, const char* attribute, std::string_view value) {
  return node.attribute(attribute).value() == value;
}

std::vector<double> ascii_numbers(pugi::xml_node array) {
  std::vector<double> numbers;
  std::istringstream words(array.text().get());
  for (std::string word; words >> word;) {
    const std::optional<double> number = number_in(word);
    if (!number) fail("{} is no number; correct it", excerpt(word));
    numbers.push_back(*number);
  }
  return numbers;
}

std::string subject_of(pugi::xml_node array) {
  return fmt::format("the array {} of {}", excerpt(array.attribute("Name").value()),
                     array.parent().name());
}

}  // namespace

VtkFile::VtkFile(std::string_view text) {
  // Raw appended data is not XML, so the parser gets only what comes before it.
  const size_t mark = text.find('_', text.find("<AppendedData"));
  if (std::ranges::count(text.substr(0, mark), '<') > limits::kXmlTags)
    fail("has more than {} XML tags; export the lines again as one piece", limits::kXmlTags);
  std::string xml(text.substr(0, mark));
  if (mark != std::string_view::npos) {
    appended_ = text.substr(mark + 1);
    xml += "</AppendedData></VTKFile>";
  }
  if (const pugi::xml_parse_result parsed = document_.load_buffer(xml.data(), xml.size());
      !parsed) {
    fail("line {}: is not XML ({}); export the file again as VTK XML poly data",
         1 + std::ranges::count(text.substr(0, parsed.offset), '\n'),
         lower_case(parsed.description()));
  }
  big_endian_ = has(root(), "byte_order", "BigEndian");
}

Bytes VtkFile::contents(pugi::xml_node array, uint64_t most) const {
  const bool is_appended = has(array, "format", "appended");
  const size_t offset = std::min<uint64_t>(array.attribute("offset").as_ullong(), appended_.size());
  ByteReader reader(is_appended ? appended_.substr(offset) : array.text().get(),
                    !is_appended || !has(root().child("AppendedData"), "encoding", "raw"));
  const NumberType word =
      NumberType::named(has(root(), "header_type", "UInt64") ? "UInt64" : "UInt32");
  const auto header = [&](double words) {
    return word.values(reader.take(words * word.size), big_endian_);
  };
  const auto expect_room = [&](double bytes) {
    if (bytes > most) fail("claims {} bytes where {} belong; export the file again", bytes, most);
  };

  const std::string_view compressor = root().attribute("compressor").value();
  if (compressor.empty()) {
    const double size = header(1)[0];
    expect_room(size);
    return reader.take(size);
  }
  if (compressor != "vtkZLibDataCompressor")
    fail("is compressed by {}; save the file with zlib or without compression",
         excerpt(compressor));
  const std::vector<double> layout = header(3);  // blocks, their size, the last one's if it is less
  const std::vector<double> blocks = header(layout[0]);
  Bytes bytes;
  for (size_t i = 0; i < blocks.size(); ++i) {
    const double size = i + 1 == blocks.size() && layout[2] > 0 ? layout[2] : layout[1];
    expect_room(bytes.size() + size);
    inflate_onto(bytes, reader.take(blocks[i]), size);
  }
  return bytes;
}

std::vector<double> VtkFile::numbers(pugi::xml_node array, uint64_t count) const {
  return about(subject_of(array), [&] {
    const NumberType type = NumberType::named(array.attribute("type").value());
    std::vector<double> values = has(array, "format", "ascii")
                                     ? ascii_numbers(array)
                                     : type.values(contents(array, count * type.size), big_endian_);
    if (values.size() != count)
      fail("has {} values where {} belong; export the file again", values.size(), count);
    return values;
  });
}

std::string VtkFile::first_string(pugi::xml_node array) const {
  constexpr uint64_t kMostBytes = 1 << 16;
  return about(subject_of(array), [&] {
    std::string text;
    if (has(array, "format", "ascii")) {
      for (const double code : ascii_numbers(array))
        text += code >= 0 && code < 128 ? static_cast<char>(code) : '?';
    } else {
      text = text_of(contents(array, kMostBytes));
    }
    return text.substr(0, text.find('\0'));
  });
}

void set_vtk_contents(pugi::xml_node array, std::span<const std::byte> contents) {
  const std::array<uint64_t, 1> size{contents.size()};
  array.append_attribute("format") = "binary";
  array.text() = base64(joined({std::as_bytes(std::span(size)), contents})).c_str();
}

}  // namespace dtunet::io
