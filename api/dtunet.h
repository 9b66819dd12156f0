/* dtunet's C API: from a brain angiogram to its vessels' lumen, centerlines and graph.
 *
 * - A call that can fail returns a status, and leaves a message for dtunet_last_error().
 * - Zero a struct and set its `struct_size` to its sizeof. Zero is each option's default, and a
 *   null pointer to options is all defaults. Later releases only add fields at the end.
 * - A context serves one call at a time, from any thread. Models and results never change, and
 *   threads may share them. Every handle may be freed in any order, and freeing null does nothing.
 * - Lengths are millimetres, and places are RAS: x to the right, y to the front, z upwards.
 */
#ifndef DTUNET_DTUNET_H
#define DTUNET_DTUNET_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define DTUNET_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-use-using) */

/* ---- Statuses ---- */

typedef enum dtunet_status {
  DTUNET_OK = 0,
  DTUNET_INVALID_ARGUMENT = 1, /* a null pointer, a wrong size, affine or option */
  DTUNET_BAD_MODEL = 2,        /* missing, damaged or no model */
  DTUNET_NEWER_MODEL = 3,      /* of a format that needs a later dtunet */
  DTUNET_NO_DEVICE = 4,
  DTUNET_OUT_OF_MEMORY = 5, /* the machine's, or the context's limit */
  DTUNET_CANCELLED = 6,
  DTUNET_BUSY = 7,  /* the context is in another call */
  DTUNET_FAILED = 8 /* the job cannot be done, as for a blank scan */
} dtunet_status;

/* As "MAJOR.MINOR.PATCH". */
DTUNET_API const char* dtunet_version(void);

/* One line on this thread's latest failed call. It lasts until the thread's next failure. */
DTUNET_API const char* dtunet_last_error(void);

/* ---- Volumes ---- */

/* In the machine's byte order. */
typedef enum dtunet_type {
  DTUNET_UINT8 = 1,
  DTUNET_INT8 = 2,
  DTUNET_UINT16 = 3,
  DTUNET_INT16 = 4,
  DTUNET_UINT32 = 5,
  DTUNET_INT32 = 6,
  DTUNET_UINT64 = 7,
  DTUNET_INT64 = 8,
  DTUNET_FLOAT32 = 9,
  DTUNET_FLOAT64 = 10
} dtunet_type;

typedef enum dtunet_memory {
  DTUNET_HOST = 0,
  DTUNET_GPU = 1 /* that of the context's GPU */
} dtunet_memory;

/* A view of the caller's voxels, which dtunet never keeps past a call. In a mask, every label but
 * zero and NaN is foreground, and so is a probability from 0.5; docs/files.md has the rules. A
 * mask that dtunet writes is DTUNET_UINT8 and gets 0 and 1. */
typedef struct dtunet_volume {
  size_t struct_size;
  void* data;         /* voxel (0, 0, 0); an input's is only read */
  int32_t type;       /* a dtunet_type */
  int32_t memory;     /* a dtunet_memory */
  int64_t size[3];    /* along i, j and k */
  int64_t strides[3]; /* bytes to the next voxel along i, j and k, of any order and sign */
  /* 4x4 by rows, from (i, j, k, 1) to a voxel's centre, as in NIfTI. All zeros give a further
   * volume of a call the affine of the first: the scan, the mask or the truth. */
  double affine[16];
  double slope; /* an input's values are slope * voxel + intercept; 0 stands for 1 */
  double intercept;
} dtunet_volume;

/* A volume on the host with no gaps, in which i runs fastest. `affine` may be null. */
static inline dtunet_volume dtunet_dense_volume(const void* data, dtunet_type type,
                                                const int64_t size[3], const double affine[16]) {
  static const uint64_t bytes[] = {0, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
  uint64_t stride = (unsigned)type <= DTUNET_FLOAT64 ? bytes[type] : 0;
  dtunet_volume volume;
  memset(&volume, 0, sizeof volume);
  volume.struct_size = sizeof volume;
  volume.data = (void*)data;
  volume.type = type;
  for (int axis = 0; axis < 3; ++axis) {
    volume.size[axis] = size[axis];
    volume.strides[axis] = (int64_t)stride;
    stride *= (uint64_t)size[axis];
  }
  if (affine) memcpy(volume.affine, affine, sizeof volume.affine);
  return volume;
}

/* ---- Models ---- */

typedef struct dtunet_model dtunet_model;

/* "ct" and "mr" name the built-in models; anything else is a path. */
DTUNET_API dtunet_status dtunet_model_load(const char* name_or_path, dtunet_model** model);
/* From the bytes of a model file, which are copied. */
DTUNET_API dtunet_status dtunet_model_from_memory(const void* bytes, size_t count,
                                                  dtunet_model** model);
DTUNET_API void dtunet_model_free(dtunet_model* model);

/* ---- Contexts ---- */

typedef struct dtunet_context dtunet_context;

typedef enum dtunet_level { DTUNET_NOTE = 0, DTUNET_WARNING = 1 } dtunet_level;

/* Callbacks run on the thread that made the call. They must return, and not free the context. */
typedef void (*dtunet_log_callback)(void* user_data, dtunet_level level, const char* message);
/* Told how many of the network's runs are done. Any result but 0 cancels the call. */
typedef int (*dtunet_progress_callback)(void* user_data, int64_t done, int64_t total);

typedef struct dtunet_context_options {
  size_t struct_size;
  const char* device;    /* "auto" or null, "cpu", "cuda" or "cuda:N" */
  const char* precision; /* "auto" or null, "fp32" or "bf16" */
  int64_t threads;       /* 0 is all cores */
  int64_t memory_limit;  /* bytes of tensors on the device; 0 is no limit */
  /* A cudaStream_t that outlives the calls; null is the legacy default stream of the context's GPU.
   * A call waits for it (for null, only with a DTUNET_GPU buffer), queues nothing on it, and is
   * through with every buffer on return. */
  void* cuda_stream;
  dtunet_log_callback log;
  dtunet_progress_callback progress;
  void* user_data;
} dtunet_context_options;

DTUNET_API dtunet_status dtunet_context_create(const dtunet_context_options* options,
                                               dtunet_context** context);
/* No call on the context may be under way. */
DTUNET_API void dtunet_context_free(dtunet_context* context);

/* "cpu" or "cuda:N", for as long as the context lives. */
DTUNET_API const char* dtunet_context_device(const dtunet_context* context);

/* Makes the call that is under way, if any, return DTUNET_CANCELLED; later calls are not affected.
 * It is safe from any thread, callback or signal handler. */
DTUNET_API void dtunet_context_cancel(dtunet_context* context);

/* ---- Graphs; docs/graph.md defines each measure ---- */

typedef struct dtunet_graph dtunet_graph;

typedef struct dtunet_totals {
  size_t struct_size;
  int64_t nodes;
  int64_t branches;
  int64_t points;
  int64_t junctions;
  int64_t ends;
  int64_t components;
  int64_t loops;
  int64_t bridged;
  double length_mm;
  double mean_radius_mm;
} dtunet_totals;

typedef struct dtunet_node {
  size_t struct_size;
  double position[3];
  double radius_mm;
  int64_t degree;
  int64_t component;
} dtunet_node;

/* A measure that a branch does not have is NaN. */
typedef struct dtunet_branch {
  size_t struct_size;
  int64_t component;
  int64_t from_node;
  int64_t to_node;
  int64_t point_count;
  const double* points;   /* x, y and z of each; like the radii, they are the graph's */
  const double* radii_mm; /* one a point */
  double length_mm;
  double radius_mm;
  double least_radius_mm;
  double greatest_radius_mm;
  double tortuosity;
  double from_angle_degrees;
  double to_angle_degrees;
  int64_t cut_by_border;
  int64_t too_thin;
  int64_t bridged;
} dtunet_branch;

DTUNET_API dtunet_status dtunet_graph_totals(const dtunet_graph* graph, dtunet_totals* totals);
DTUNET_API dtunet_status dtunet_graph_node(const dtunet_graph* graph, int64_t index,
                                           dtunet_node* node);
DTUNET_API dtunet_status dtunet_graph_branch(const dtunet_graph* graph, int64_t index,
                                             dtunet_branch* branch);
DTUNET_API void dtunet_graph_free(dtunet_graph* graph);

/* ---- dtunet extract ---- */

typedef struct dtunet_extract_options {
  size_t struct_size;
  /* Several form an ensemble. With none, the scan's intensities choose "ct" or "mr". */
  const dtunet_model* const* models;
  int64_t model_count;
  const dtunet_volume* mask; /* the voxels to search */
  const char* method;        /* of thinning: "parallel" or null, or "lee" */
  const char* centerline;    /* "thinning" or null, or "network" */
  const double* overlap;     /* of windows, 0 to 0.9; null is the model's */
  int64_t no_brain_mask;     /* without `mask`, search all of a CT */
  int64_t mirror;
  int64_t bridge_gaps;
  int64_t force; /* keep a result that no angiogram of a head gives */
} dtunet_extract_options;

/* The strings last for ever. */
typedef struct dtunet_summary {
  size_t struct_size;
  const char* modality; /* the model's: "ct" or "mr" */
  const char* mask;     /* "none", "given", "brain", or "no_skull" if no brain was found */
  int64_t resampled;
  int64_t windows;
  int64_t skipped_windows;
  int64_t components;
  int64_t lumen_voxels;
  int64_t centerline_voxels;
  double lumen_mm3;
} dtunet_summary;

/* Each of the four outputs may be null. `lumen` and `centerline` have the scan's size. */
DTUNET_API dtunet_status dtunet_extract(dtunet_context* context, const dtunet_volume* scan,
                                        const dtunet_extract_options* options,
                                        const dtunet_volume* lumen, const dtunet_volume* centerline,
                                        dtunet_graph** graph, dtunet_summary* summary);

/* ---- The network alone ---- */

/* Runs the model's network once on all of `input`, which is already preprocessed, and writes its
 * first output before the sigmoid. The network's D, H and W are i, j and k: a PyTorch tensor
 * [D, H, W] goes in with its shape as `size` and its strides in bytes, so not as a
 * dtunet_dense_volume. Each side is a multiple of 8, and affines are ignored.
 * `logits` is DTUNET_FLOAT32, has the input's size, and may be the same memory. */
DTUNET_API dtunet_status dtunet_logits(dtunet_context* context, const dtunet_model* model,
                                       const dtunet_volume* input, const dtunet_volume* logits);

/* ---- dtunet thin ---- */

typedef struct dtunet_thin_options {
  size_t struct_size;
  const char* method;    /* "parallel" or null, "lee", "soft", "euler" or "boolean" */
  int64_t iterations;    /* of the last three; 0 is enough for the widest vessel */
  int64_t fill_cavities; /* or each hole that the mask encloses stays as a shell */
} dtunet_thin_options;

/* `skeleton` has the mask's size, and may be the same memory. */
DTUNET_API dtunet_status dtunet_thin(dtunet_context* context, const dtunet_volume* mask,
                                     const dtunet_thin_options* options,
                                     const dtunet_volume* skeleton);

/* ---- dtunet graph ---- */

typedef struct dtunet_graph_options {
  size_t struct_size;
  int64_t bridge_gaps;
} dtunet_graph_options;

DTUNET_API dtunet_status dtunet_graph_from_mask(dtunet_context* context, const dtunet_volume* mask,
                                                const dtunet_graph_options* options,
                                                dtunet_graph** graph);

/* ---- dtunet evaluate; docs/evaluation.md defines each score ---- */

typedef struct dtunet_evaluate_options {
  size_t struct_size;
  const char* predicted_is;    /* "lumen", "centerline", or null for a lumen */
  const char* truth_is;        /* likewise, but null is a centerline if it is one voxel thin */
  const double* thresholds_mm; /* for OV and recall; with none, 1.0 and 1.5 */
  int64_t threshold_count;
  const dtunet_volume* region; /* score only inside this mask */
  int64_t by_radius;
} dtunet_evaluate_options;

typedef struct dtunet_scores dtunet_scores;

/* The strings are those of the dtunet_scores. */
typedef struct dtunet_score {
  size_t struct_size;
  const char* group; /* "" for the whole case, or as "radius up to 0.6 mm" or "label 2" */
  const char* name;  /* as "dice" or "ov_1.0" */
  double value;      /* NaN where the case has none */
} dtunet_score;

DTUNET_API dtunet_status dtunet_evaluate(dtunet_context* context, const dtunet_volume* predicted,
                                         const dtunet_volume* truth,
                                         const dtunet_evaluate_options* options,
                                         dtunet_scores** scores);
DTUNET_API int64_t dtunet_scores_count(const dtunet_scores* scores);
DTUNET_API dtunet_status dtunet_scores_get(const dtunet_scores* scores, int64_t index,
                                           dtunet_score* score);
DTUNET_API void dtunet_scores_free(dtunet_scores* scores);

/* NOLINTEND(modernize-use-using) */
#ifdef __cplusplus
}
#endif
#endif
