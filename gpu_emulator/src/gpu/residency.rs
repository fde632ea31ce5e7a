//! How many work-groups a GPU holds at once.

use crate::family::Model;
use crate::isa::Config;

pub fn resident_groups(model: &Model, config: &Config) -> u32 {
    let &Config { vgprs, agprs, sgprs, wave_size, waves, lds_bytes, .. } = config;
    let geometry = &model.family.geometry;
    let cus = config.cus();
    let registers = (vgprs + agprs) * wave_size / 32;
    let allocated =
        registers.next_multiple_of(model.vgprs_per_simd / geometry.vgpr_blocks_per_simd);
    let by_sgprs = geometry.sgprs_per_simd.map_or(u32::MAX, |all| all / sgprs);
    let waves_per_simd =
        geometry.waves_per_simd.min(model.vgprs_per_simd / allocated).min(by_sgprs);
    let lds_allocated = lds_bytes.next_multiple_of(geometry.lds_granule);
    let limits = [
        Some(cus * geometry.simds_per_cu * waves_per_simd / waves),
        (cus * geometry.lds_bytes_per_cu).checked_div(lds_allocated),
        (waves > 1).then_some(cus * geometry.barriers_per_cu),
    ];
    limits.into_iter().flatten().min().unwrap_or(0) * (model.compute_units / cus)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scarcest_resource_limits_residency() {
        let per_wgp = |gpu, vgprs, waves, lds_bytes| {
            let model = Model::named(gpu).unwrap();
            let config = Config {
                isa: &model.family.isa,
                wave_size: 32,
                waves,
                wgp_mode: true,
                vgprs,
                agprs: 0,
                sgprs: 106,
                lds_bytes,
                scratch_bytes: 0,
                mode: 0,
                entry: 0,
                shared_aperture: 0,
                private_aperture: 0,
                options: Default::default(),
            };
            resident_groups(model, &config) / (model.compute_units / 2)
        };
        assert_eq!(per_wgp("gfx1030", 64, 8, 0), 8);
        assert_eq!(per_wgp("gfx1030", 72, 8, 0), 6);
        assert_eq!(per_wgp("gfx1100", 96, 8, 0), 8);
        assert_eq!(per_wgp("gfx1100", 104, 8, 0), 6);
        assert_eq!(per_wgp("gfx1100", 8, 8, 40 << 10), 3);
        assert_eq!(per_wgp("gfx1030", 136, 32, 0), 0);
    }
}
