/* Finds the vessel in a synthetic MR angiogram that lies in this program's own memory. */

#include <dtunet/dtunet.h>
#include <stdio.h>
#include <stdlib.h>

enum { kSide = 64 };

static float scan_voxels[kSide][kSide][kSide];
static uint8_t lumen_voxels[kSide][kSide][kSide];

static void check(dtunet_status status) {
  if (status == DTUNET_OK) return;
  fprintf(stderr, "%s\n", dtunet_last_error());
  exit(EXIT_FAILURE);
}

/* A bright tube along k, three voxels in radius, in noisy tissue. */
static void paint_scan(void) {
  for (int k = 0; k < kSide; ++k) {
    for (int j = 0; j < kSide; ++j) {
      for (int i = 0; i < kSide; ++i) {
        const int x = i - kSide / 2, y = j - kSide / 2;
        scan_voxels[k][j][i] = (x * x + y * y <= 9 ? 400 : 100) + rand() % 20;
      }
    }
  }
}

int main(void) {
  paint_scan();
  const int64_t size[3] = {kSide, kSide, kSide};
  const double affine[16] = {0.5, 0, 0, 0, 0, 0.5, 0, 0, 0, 0, 0.5, 0, 0, 0, 0, 1};
  const dtunet_volume scan = dtunet_dense_volume(scan_voxels, DTUNET_FLOAT32, size, affine);
  const dtunet_volume lumen = dtunet_dense_volume(lumen_voxels, DTUNET_UINT8, size, affine);

  /* Keep these two for as long as there are scans: later calls start warm. */
  dtunet_context* context = NULL;
  dtunet_model* model = NULL;
  check(dtunet_context_create(NULL, &context));
  check(dtunet_model_load("mr", &model));

  const dtunet_model* models[] = {model};
  const dtunet_extract_options options = {
      .struct_size = sizeof options, .models = models, .model_count = 1};
  dtunet_graph* graph = NULL;
  check(dtunet_extract(context, &scan, &options, &lumen, NULL, &graph, NULL));

  dtunet_totals totals = {.struct_size = sizeof totals};
  check(dtunet_graph_totals(graph, &totals));
  printf("dtunet %s on %s\n", dtunet_version(), dtunet_context_device(context));
  printf("the centre is %s\n", lumen_voxels[kSide / 2][kSide / 2][kSide / 2] ? "vessel" : "tissue");
  for (int64_t index = 0; index < totals.branches; ++index) {
    dtunet_branch branch = {.struct_size = sizeof branch};
    check(dtunet_graph_branch(graph, index, &branch));
    printf("a branch of %.1f mm, radius %.1f mm\n", branch.length_mm, branch.radius_mm);
  }

  dtunet_graph_free(graph);
  dtunet_model_free(model);
  dtunet_context_free(context);
  return EXIT_SUCCESS;
}
