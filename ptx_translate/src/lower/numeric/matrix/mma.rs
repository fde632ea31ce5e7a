//! `mma` and `mma.sp`.

use super::*;

pub(super) fn lower(i: &Instr) -> Result<()> {
    if let Some(kind) = i.take(|name| name.starts_with("kind::").then_some(name)) {
        return Err(i.unsupported(&format!("cannot be translated with .{kind}")));
    }
    converge(i);
    let is_sparse = i.any_of(&["sp", "sp::ordered_metadata"]).is_some();
    let shape @ Shape { m, n, k } = Shape::take(i)?;
    let row_major = [is_row_major(i)?, is_row_major(i)?];
    let types @ [d_type, element, _, c_type] = [i.ty()?, i.ty()?, i.ty()?, i.ty()?];
    let arithmetic = Arithmetic::take(i, types)?;
    if shape == (Shape { m: 8, n: 8, k: 4 }) && element == Ty::F16 && !is_sparse {
        return quad_pairs::multiply(i, row_major, d_type, c_type);
    }

    // The registers that a lane has of one row or column.
    let quad_bits = 4 * word_type(element).bits();
    let depth = k * element.bits() / quad_bits;
    let depths: &[u32] = match (m, is_sparse, element) {
        (8, false, _) => &[1],
        (16, false, Ty::F64) => &[1, 2, 4],
        (16, false, _) => &[1, 2],
        (16, true, _) if !matches!(element, Ty::F64 | Ty::B1) => &[2, 4],
        _ => &[],
    };
    if n != 8 || !depths.contains(&depth) || depth * quad_bits != k * element.bits() {
        return Err(i.invalid("has no such shape for these types"));
    }
    if row_major != [true, false] {
        return Err(i.invalid("needs .row.col"));
    }

    let a = read_fragment(i, 1, element, (depth * m / 8) >> u32::from(is_sparse))?;
    let b = read_fragment(i, 2, element, depth)?;
    let mut c = read_accumulator(i, 3, c_type, d_type, m / 4)?;
    let rows = match (m, is_sparse) {
        (8, _) => [a, vec![i.constant(word_type(element).ir(), 0)]],
        (_, false) => split_rows(&a),
        (_, true) => sparse::expand(i, element, split_rows(&a))?,
    };
    c.resize(4, i.constant(i.type_of(c[0]), 0));
    let d = arithmetic.multiply(i, [&rows[0], &rows[1]], &[&b], &c);
    write_accumulator(i, d_type, &d[..m as usize / 4])
}
