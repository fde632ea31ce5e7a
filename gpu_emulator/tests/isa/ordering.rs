//! Waves among themselves, and the `stale-caches` and `pcie-atomics` modes.

use cuprite_emulator::isa::{FaultKind, Progress};

use crate::harness::{BOTH, Chip, Gpu, RDNA2, RDNA3, SYSTEM};

#[test]
fn a_barrier_holds_live_waves_only() {
    // The last wave leaves at once, and the others read what the next one stored.
    let source = "s_cmp_eq_u32 s8, 3; s_cbranch_scc1 out; ds_write_b32 v1, v0; s_waitcnt 0; s_barrier
                  ds_read_b32 v2, v1 offset:128; s_waitcnt 0; global_store_dword v1, v2, s[0:1]; out:";
    for chip in BOTH {
        let gpu = Gpu::new(chip, source).configured(|config| config.waves = 4);
        gpu.run().unwrap();
        assert_eq!(gpu.read(0, 64), Vec::from_iter(32..96));
    }
}

#[test]
fn a_spinning_wave_lets_the_others_run() {
    let source = "v_mov_b32 v1, 0; s_cmp_eq_u32 s8, 0; s_cbranch_scc1 spin; global_store_dword v1, v0, s[0:1]; s_endpgm
                  spin: s_load_dword s9, s[0:1], 0; s_waitcnt 0; s_cmp_eq_u32 s9, 0; s_cbranch_scc1 spin";
    // With stale caches, a plain load would never see the store.
    let gpu = Gpu::new(RDNA3, source)
        .configured(|config| (config.waves, config.options.stale_caches) = (2, false));
    assert_eq!(gpu.run(), Ok(()));
}

/// Whether a wave that has read a word, and then slept while it changed, sees the change.
pub fn sees_change(chip: Chip, load: &str, between: &str, bits: &str) -> bool {
    let source = format!(
        "v_mov_b32 v1, 0; {load}; s_waitcnt 0; s_sleep 1; s_sleep 1; s_sleep 1; {between}; {load} {bits}; s_waitcnt 0
         {}; global_store_dword v1, v2, s[0:1] offset:1024",
        if load.starts_with("s_") { "v_mov_b32 v2, s9" } else { "" }
    );
    let gpu = Gpu::new(chip, &source);
    let mut group = gpu.start();
    assert_eq!(group.run(&gpu, 1000), Ok(Progress::Sleeping));
    gpu.write(0, [7]);
    gpu.finish(&mut group).unwrap();
    gpu.read(256, 1) == [7]
}

#[test]
fn caches_stay_stale_until_bypassed_or_invalidated() {
    let (vector, scalar) = ("global_load_dword v2, v1, s[0:1]", "s_load_dword s9, s[0:1], 0");
    for chip in BOTH {
        for (load, own, other) in
            [(vector, "buffer_gl0_inv", "s_dcache_inv"), (scalar, "s_dcache_inv", "buffer_gl0_inv")]
        {
            let sees = |between: &str, bits| sees_change(chip, load, between, bits);
            assert!(
                !sees("", "") && !sees(own, "") && !sees(&format!("buffer_gl1_inv; {other}"), "")
            );
            assert!(sees(&format!("buffer_gl1_inv; {own}"), "") && sees("", "glc dlc"));
            assert_eq!(sees("", "glc"), chip == RDNA3);
        }
    }
}

#[test]
fn the_two_cus_of_a_group_have_a_cache_each() {
    let run = |wgp_mode, acquire| {
        let source = format!(
            "v_mov_b32 v1, 0; global_load_dword v2, v1, s[0:1]; s_waitcnt 0; s_barrier
             s_cmp_eq_u32 s8, 0; s_cbranch_scc1 read; global_store_dword v1, v0, s[0:1]; s_waitcnt_vscnt null, 0; s_endpgm
             read: s_barrier; {acquire}; global_load_dword v2, v1, s[0:1]; s_waitcnt 0
             global_store_dword v1, v2, s[0:1] offset:1024"
        );
        let gpu = Gpu::new(RDNA3, &source)
            .configured(|config| (config.waves, config.wgp_mode) = (2, wgp_mode));
        gpu.run().unwrap();
        gpu.read(256, 1)[0]
    };
    assert_eq!([run(true, ""), run(true, "buffer_gl0_inv"), run(false, "")], [0, 63, 63]);
}

#[test]
fn a_flag_overtakes_its_data_unless_the_writer_waits() {
    let overtakes = |chip, wait| {
        let source = format!(
            "v_mov_b32 v2, 1; global_store_dword v1, v2, s[0:1]; {wait}; global_store_dword v1, v2, s[0:1] offset:1024"
        );
        let gpu = Gpu::new(chip, &source);
        let (mut group, mut seen) = (gpu.start(), false);
        while group.run(&gpu, 1000).unwrap() != Progress::Done {
            seen |= gpu.read(256, 1) > gpu.read(0, 1);
        }
        assert_eq!([gpu.read(0, 32), gpu.read(256, 32)], [[1; 32]; 2]);
        seen
    };
    for chip in BOTH {
        assert!(overtakes(chip, "s_waitcnt 0") && !overtakes(chip, "s_waitcnt_vscnt null, 0"));
    }
}

#[test]
fn stores_outlast_their_group_but_all_arrive() {
    let source = "global_store_dword v1, v1, s[0:1]; global_store_dword v1, v0, s[0:1] offset:1024";
    let gpu = Gpu::new(RDNA3, source);
    let mut group = gpu.start();
    assert_eq!(group.run(&gpu, 1000), Ok(Progress::Draining));
    assert_eq!([gpu.read(1, 1), gpu.read(257, 1)], [[0], [1]]);
    group.hand_over(|group| *group = gpu.start());
    // The next group stores nothing.
    group.set_exec(0, 0);
    gpu.finish(&mut group).unwrap();
    assert_eq!(gpu.read(1, 1), [4]);
}

#[test]
fn elements_may_lie_in_two_lines() {
    let source = "global_load_dword v2, v1, s[0:1] offset:2; global_store_dword v1, v0, s[0:1] offset:2
                  global_load_dword v2, v1, s[0:1] offset:2; s_waitcnt 0; global_store_dword v1, v2, s[0:1] offset:1024";
    let gpu = Gpu::new(RDNA3, source);
    gpu.run().unwrap();
    assert_eq!(gpu.read(256, 32), Vec::from_iter(0..32));
    assert_eq!(gpu.read(0, 32), Vec::from_iter((0..32).map(|lane| lane << 16)));
}

#[test]
fn a_wave_always_sees_its_own_stores_and_atomics() {
    let source = "global_load_dword v2, v1, s[0:1]; global_store_dword v1, v1, s[0:1]; global_store_byte v1, v0, s[0:1] offset:1
                  global_load_dword v2, v1, s[0:1]; s_waitcnt 0; global_atomic_add v1, v2, s[0:1]
                  global_load_dword v2, v1, s[0:1]; s_waitcnt 0; global_store_dword v1, v2, s[0:1] offset:1024";
    let gpu = Gpu::new(RDNA2, source);
    gpu.run().unwrap();
    assert_eq!(gpu.read(256, 32), Vec::from_iter((0..32).map(|lane| 2 * (4 + 256) * lane)));
}

#[test]
fn pcie_carries_only_add_swap_and_compare_and_swap() {
    for chip in BOTH {
        let run = |instruction: &str, pcie_atomics| {
            let gpu = Gpu::new(chip, &format!("global_atomic_{instruction}"));
            gpu.configured(|config| config.options.pcie_atomics = pcie_atomics)
                .run()
                .map_err(|fault| fault.kind)
        };
        for allowed in [
            "add v1, v0, s[2:3]",
            "swap v1, v0, s[2:3]",
            "cmpswap v1, v[2:3], s[2:3]",
            "or v1, v0, s[0:1]",
        ] {
            assert_eq!(run(allowed, true), Ok(()));
        }
        for name in ["or", "sub", "umax", "inc", "fmin"] {
            let instruction = format!("{name} v1, v0, s[2:3]");
            assert_eq!(run(&instruction, true), Err(FaultKind::PcieAtomic { address: SYSTEM }));
            assert_eq!(run(&instruction, false), Ok(()));
        }
    }
}

#[test]
fn waves_leave_a_barrier_together_unless_they_may_run_ahead() {
    // Each wave reads the other's words and then clears its own, with no barrier in between.
    let source = "v_add_nc_u32 v3, 1, v0; ds_write_b32 v1, v3; s_waitcnt 0; s_barrier
                  v_xor_b32 v3, 128, v1; ds_read_b32 v2, v3; s_waitcnt 0
                  v_mov_b32 v3, 0; ds_write_b32 v1, v3; global_store_dword v1, v2, s[0:1]";
    for (run_ahead, seen_by_second) in [(false, 1), (true, 0)] {
        let gpu = Gpu::new(RDNA3, source)
            .configured(|config| (config.waves, config.options.run_ahead) = (2, run_ahead));
        gpu.run().unwrap();
        assert_eq!([gpu.read(0, 1), gpu.read(32, 1)], [[33], [seen_by_second]]);
    }
}
