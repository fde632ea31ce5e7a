// A checked f16 GEMM. nvcc builds it on `ldmatrix` and `mma.sync`, and clang as HIP on
// WMMA. Only `Warp` differs: the tiles, the staging and the loop are the same.
#include <cuda_runtime.h>

#include "product_check.h"

#define UNROLLED _Pragma("unroll") for

using Bits = unsigned short;
constexpr int SIZE = 512, DEPTH = 32, PADDING = 8;

// A warp's M by N tiles, each 16 by 16. `a` is stored row by row; `b` too if B_BY_ROWS, and otherwise
// column by column. Each points at the warp's corner, and the pitches are in elements.
// The sums are f16 if SHORT, and otherwise f32.
#ifdef __HIP__
template <int M, int N, bool B_BY_ROWS, bool SHORT, int A_PITCH, int B_PITCH> struct Warp {
#ifdef __GFX12__
    // Each half of the wave holds half of every line, and eight adjacent rows of the sums.
    static constexpr int HELD = 8, HALF_ROWS = 8, ROW_STEP = 1, SUM_STEP = 1;
#define WMMA(sums, ...) __builtin_amdgcn_wmma_##sums##_16x16x16_f16_w32_gfx12(__VA_ARGS__)
#define LOW_HALVES
#else
    static constexpr int HELD = 16, HALF_ROWS = 1, ROW_STEP = 2, SUM_STEP = SHORT ? 2 : 1;
#define WMMA(sums, ...) __builtin_amdgcn_wmma_##sums##_16x16x16_f16_w32(__VA_ARGS__)
#define LOW_HALVES , false
#endif
    using Line = _Float16 __attribute__((ext_vector_type(HELD), aligned(16)));
    using Sums = std::conditional_t<SHORT, Line, float __attribute__((ext_vector_type(8)))>;
    Sums sums[M][N] = {};

    __device__ void multiply(const Bits *a, const Bits *b) {
        int line = threadIdx.x % 16, first = threadIdx.x / 16 % 2 * (16 - HELD);
        Line rows[M], columns[N];
        UNROLLED (int i = 0; i < M; i++) rows[i] = *(const Line *)&a[(16 * i + line) * A_PITCH + first];
        UNROLLED (int j = 0; j < N; j++) {
            if (B_BY_ROWS) {
                UNROLLED (int k = 0; k < HELD; k++)
                    columns[j][k] = ((const _Float16 *)b)[(first + k) * B_PITCH + 16 * j + line];
            } else {
                columns[j] = *(const Line *)&b[(16 * j + line) * B_PITCH + first];
            }
        }
        UNROLLED (int i = 0; i < M; i++)
            UNROLLED (int j = 0; j < N; j++) {
                Sums &sum = sums[i][j];
                if constexpr (SHORT) sum = WMMA(f16, rows[i], columns[j], sum LOW_HALVES);
                else sum = WMMA(f32, rows[i], columns[j], sum);
            }
    }

    __device__ void store(float *d, int pitch) const {
        d += threadIdx.x / 16 % 2 * HALF_ROWS * pitch + threadIdx.x % 16;
        UNROLLED (int i = 0; i < M; i++)
            UNROLLED (int j = 0; j < N; j++)
                UNROLLED (int r = 0; r < 8; r++)
                    d[(16 * i + ROW_STEP * r) * pitch + 16 * j] = sums[i][j][SUM_STEP * r];
    }
};
#else
#include <cuda_fp16.h>

#define LDMATRIX(form, words, row)                                                              \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"     \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])               \
                 : "r"(unsigned(__cvta_generic_to_shared(row))))

template <int M, int N, bool B_BY_ROWS, bool SHORT, int A_PITCH, int B_PITCH> struct Warp {
    std::conditional_t<SHORT, unsigned[2], float[4]> sums[M][2 * N] = {};

    __device__ void multiply(const Bits *a, const Bits *b) {
        int lane = threadIdx.x % 32;
        unsigned rows[M][4], columns[N][4];
        UNROLLED (int i = 0; i < M; i++) LDMATRIX("", rows[i], &a[(16 * i + lane % 16) * A_PITCH + lane / 16 * 8]);
        UNROLLED (int j = 0; j < N; j++) {
            if (B_BY_ROWS) LDMATRIX(".trans", columns[j], &b[lane % 16 * B_PITCH + 16 * j + lane / 16 * 8]);
            else LDMATRIX("", columns[j], &b[(16 * j + lane / 16 * 8 + lane % 8) * B_PITCH + lane / 8 % 2 * 8]);
        }
        UNROLLED (int i = 0; i < M; i++)
            UNROLLED (int j = 0; j < 2 * N; j++) {
                unsigned *x = rows[i], *y = &columns[j / 2][j % 2 * 2];
                auto *sum = sums[i][j];
                if constexpr (SHORT)
                    asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 "
                                 "{%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
                                 : "+r"(sum[0]), "+r"(sum[1])
                                 : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
                else
                    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                                 : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
                                 : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
            }
    }

    __device__ void store(float *d, int pitch) const {
        d += threadIdx.x % 32 / 4 * pitch + threadIdx.x % 4 * 2;
        UNROLLED (int i = 0; i < M; i++)
            UNROLLED (int j = 0; j < 2 * N; j++)
                UNROLLED (int half = 0; half < 2; half++) {
                    float2 &pair = *(float2 *)&d[(16 * i + 8 * half) * pitch + 8 * j];
                    if constexpr (SHORT) pair = __half22float2(*(const half2 *)&sums[i][j][half]);
                    else pair = make_float2(sums[i][j][2 * half], sums[i][j][2 * half + 1]);
                }
    }
};
#endif

template <int THREADS, int ROWS, int COLUMNS>
__device__ void stage(Bits (&tile)[ROWS][COLUMNS], const Bits *from, int pitch) {
    constexpr int ACROSS = (COLUMNS - PADDING) / 8, DOWN = THREADS / ACROSS;
    int row = threadIdx.x / ACROSS, column = threadIdx.x % ACROSS * 8;
    UNROLLED (int more = 0; more < ROWS; more += DOWN)
        *(uint4 *)&tile[row + more][column] = *(const uint4 *)&from[(row + more) * pitch + column];
}

template <int TILE, int WARP_ROWS, int WARP_COLUMNS> constexpr int THREADS = TILE / WARP_ROWS * TILE / WARP_COLUMNS * 32;

template <int TILE, int WARP_ROWS, int WARP_COLUMNS, bool B_BY_ROWS, bool SHORT>
__global__ void __launch_bounds__((THREADS<TILE, WARP_ROWS, WARP_COLUMNS>)) gemm(const Bits *a, const Bits *b, float *d, int size) {
    constexpr int B_PITCH = (B_BY_ROWS ? TILE : DEPTH) + PADDING, ALL = THREADS<TILE, WARP_ROWS, WARP_COLUMNS>;
    __shared__ __align__(16) Bits a_tile[TILE][DEPTH + PADDING], b_tile[B_BY_ROWS ? DEPTH : TILE][B_PITCH];
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE, number = threadIdx.x / 32;
    int row = number % (TILE / WARP_ROWS) * WARP_ROWS, column = number / (TILE / WARP_ROWS) * WARP_COLUMNS;
    Warp<WARP_ROWS / 16, WARP_COLUMNS / 16, B_BY_ROWS, SHORT, DEPTH + PADDING, B_PITCH> warp;
    for (int start = 0; start < size; start += DEPTH) {
        stage<ALL>(a_tile, &a[top * size + start], size);
        stage<ALL>(b_tile, &b[B_BY_ROWS ? start * size + left : left * size + start], size);
        __syncthreads();
        UNROLLED (int k = 0; k < DEPTH; k += 16) warp.multiply(&a_tile[row][k], B_BY_ROWS ? &b_tile[k][column] : &b_tile[column][k]);
        __syncthreads();
    }
    warp.store(&d[(top + row) * size + left + column], size);
}

template <class T> T *upload(const std::vector<T> &elements) {
    T *address;
    OK(cudaMalloc(&address, elements.size() * sizeof(T)));
    OK(cudaMemcpy(address, elements.data(), elements.size() * sizeof(T), cudaMemcpyHostToDevice));
    return address;
}

// An f16 that is -1, 0 or 1.
struct Unit {
    Bits bits;
    Unit(float value = 0) : bits(value < 0 ? 0xbc00 : value > 0 ? 0x3c00 : 0) {}
    operator float() const { return bits == 0xbc00 ? -1 : bits != 0; }
};

template <int TILE, int WARP_ROWS, int WARP_COLUMNS, bool B_BY_ROWS, bool SHORT = false> void multiply() {
    auto a = factor<Unit>(SIZE * SIZE), b = factor<Unit>(SIZE * SIZE);
    auto d = factor<float>(SIZE * SIZE);
    float *result = upload(d);
    dim3 grid(SIZE / TILE, SIZE / TILE), block(THREADS<TILE, WARP_ROWS, WARP_COLUMNS>);
    gemm<TILE, WARP_ROWS, WARP_COLUMNS, B_BY_ROWS, SHORT><<<grid, block>>>(&upload(a)->bits, &upload(b)->bits, result, SIZE);
    OK(cudaMemcpy(d.data(), result, d.size() * sizeof(float), cudaMemcpyDeviceToHost));
    check_product(SIZE, SIZE, SIZE, true, [&](int row, int k) { return a[row * SIZE + k]; },
        [&](int k, int column) { return b[B_BY_ROWS ? k * SIZE + column : column * SIZE + k]; },
        [&](int row, int column) { return d[row * SIZE + column]; });
}

int main() {
    multiply<128, 64, 32, false>();
    multiply<128, 64, 32, true>();
    multiply<128, 64, 64, false>();
    multiply<128, 64, 64, true>();
    multiply<64, 32, 32, false>();
    multiply<64, 32, 32, true>();
    multiply<128, 64, 64, false, true>();
    multiply<64, 32, 32, true, true>();
}
