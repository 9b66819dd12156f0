#include "tensor/error.hpp"
#include "tensor/gpu.hpp"

#if !DTUNET_HAS_CUDA
namespace dtunet::gpu {
namespace {

[[noreturn]] void refuse(int index) { fail("cuda:{}: {}", index, obstacle(index)); }

}  // namespace

std::string obstacle(int /*index*/) { return "this build has no CUDA support"; }
Properties properties(int index) { refuse(index); }
void select(int index) { refuse(index); }
void synchronize(int index) { refuse(index); }
int64_t available_bytes(int index) { refuse(index); }
void dedicate_thread(int index) { refuse(index); }
void wait_for(void* /*foreign_stream*/) { refuse(0); }
bool reaches(int /*index*/, const void* /*address*/) { return false; }
void* allocate(int index, int64_t /*bytes*/) { refuse(index); }
void release(int /*index*/, void* /*memory*/) noexcept {}
void copy(int index, void* /*to*/, const void* /*from*/, int64_t /*bytes*/) { refuse(index); }
void copy_async(int index, void* /*to*/, const void* /*from*/, int64_t /*bytes*/) { refuse(index); }
void clear(int index, void* /*memory*/, int64_t /*bytes*/) { refuse(index); }

}  // namespace dtunet::gpu
#endif
