// A kernel that declares clusters, and only asks where its block lies in them.
#include <cstdio>

#define READ(name) ({ unsigned value; asm("mov.u32 %0, %%" name ";" : "=r"(value)); value; })

__global__ void __cluster_dims__(2, 3, 1) place() {
    if (blockIdx.x != 3 || blockIdx.y != 5) return;
    printf("cluster %u %u of %u %u; block %u %u of %u %u; rank %u of %u\n", READ("clusterid.x"),
           READ("clusterid.y"), READ("nclusterid.x"), READ("nclusterid.y"), READ("cluster_ctaid.x"),
           READ("cluster_ctaid.y"), READ("cluster_nctaid.x"), READ("cluster_nctaid.y"),
           READ("cluster_ctarank"), READ("cluster_nctarank"));
}

int main() {
    place<<<dim3(8, 6), 1>>>();
    return cudaDeviceSynchronize();
}
