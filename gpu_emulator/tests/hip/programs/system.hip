// Kernels for system.cpp and sharing.cpp. They use no HIP header, so they compile in a moment for every model.

#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device)) static inline
#define ITEM(axis) __builtin_amdgcn_workitem_id_##axis()
#define GROUP(axis) __builtin_amdgcn_workgroup_id_##axis()
#define SIZE(axis) __builtin_amdgcn_workgroup_size_##axis()

DEVICE unsigned load(const unsigned* word) { return __atomic_load_n(word, __ATOMIC_ACQUIRE); }

KERNEL add(unsigned* words, unsigned amount) { words[GROUP(x) * SIZE(x) + ITEM(x)] += amount; }

// For blocks of 5 x 3 x 7 in a grid of 2 x 3 x 2.
KERNEL ids(unsigned* out) {
  unsigned item = ITEM(x) + 5 * (ITEM(y) + 3 * ITEM(z));
  unsigned group = GROUP(x) + 2 * (GROUP(y) + 3 * GROUP(z));
  out[group * 105 + item] += 1 + group * 105 + item;
}

KERNEL store(unsigned* word, unsigned value) { __atomic_store_n(word, value, __ATOMIC_RELEASE); }

#ifndef EDITION
#define EDITION 1
#endif
KERNEL edition(unsigned* word) { *word = EDITION; }

// Counts the groups that have arrived, and holds them until the gate opens.
KERNEL gather(unsigned* arrived, const unsigned* gate) {
  if (ITEM(x) == 0) __atomic_fetch_add(arrived, 1, __ATOMIC_RELEASE);
  while (!load(gate)) __builtin_amdgcn_s_sleep(1);
}

// As `gather`, with 16 KiB of scratch for each item.
KERNEL gather_with_scratch(unsigned* arrived, const unsigned* gate, unsigned at) {
  volatile unsigned words[4096];
  words[at] = 1;
  if (ITEM(x) == 0) __atomic_fetch_add(arrived, words[at], __ATOMIC_RELEASE);
  while (!load(gate)) __builtin_amdgcn_s_sleep(1);
}

// All groups meet, ten times.
KERNEL meet(unsigned* arrived, unsigned groups) {
  for (unsigned round = 1; round <= 10 && ITEM(x) == 0; round++) {
    __atomic_fetch_add(arrived, 1, __ATOMIC_RELEASE);
    while (load(arrived) < round * groups) __builtin_amdgcn_s_sleep(1);
  }
}

// Each group waits for the next one, and never sleeps.
KERNEL relay(unsigned* turn) {
  while (load(turn) != GROUP(x) + 1) {}
  __atomic_store_n(turn, GROUP(x), __ATOMIC_RELEASE);
}

// Each of two waves reads the other's words and then clears its own, with no barrier in between.
KERNEL race(unsigned* seen) {
  static __attribute__((shared)) unsigned words[64];
  words[ITEM(x)] = 1;
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  seen[ITEM(x)] = words[ITEM(x) ^ 32];
  words[ITEM(x)] = 0;
}

KERNEL trap() { __builtin_trap(); }

// One move, 101 rounds of three instructions, and the end.
KERNEL counted() {
  asm volatile("s_mov_b32 s20, 100\n"
               "1: v_sqrt_f32 v9, 4.0\n"
               "s_sub_u32 s20, s20, 1\n"
               "s_cbranch_scc0 1b" ::: "s20", "v9", "scc");
}
