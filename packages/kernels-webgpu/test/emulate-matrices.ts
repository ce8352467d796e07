// Subgroup matrices in plain WGSL, for the shapes that no software adapter has. Each thread holds a whole matrix,
// as blocks of 4 × 4 with a row in each column vector.

function defineLoad(name, [rowCount, columnCount], type, layout, memory) {
  const [outer, inner] = layout === "row_major" ? ["r", "c"] : ["c", "r"];
  const address = (row) => `offset + (4u * ${outer} + ${row}u) * stride`;
  const read = (row) =>
    type === "f16"
      ? `unpack_halves(${memory}[${address(row)} + ${inner} / 2u], ${inner} % 2u)`
      : `bitcast<vec4f>(${memory}[${address(row)} + ${inner}])`;
  return `fn load_${name}_${layout}(offset: u32, stride: u32) -> ${name} {
    var matrix: ${name};
    for (var i = u.zero; i < ${(rowCount * columnCount) / 16}u + u.zero; i++) {
      let r = i / ${columnCount / 4}u;
      let c = i % ${columnCount / 4}u;
      matrix[i] = ${layout === "row_major" ? "" : "transpose"}(mat4x4f(${[0, 1, 2, 3].map(read)}));
    }
    return matrix;
  }`;
}

/** The shader with its subgroup matrices, of the given shape, replaced. */
export function emulateMatrices(code: string, { type, m, n, k }): string {
  const [, memory] = /subgroupMatrixStore<row_major>\(&(\w+)/.exec(code) ?? [];
  if (!memory) return code;
  const replaced = code
    .replace(/.*(chromium|alias (Left|Right|Result)\b).*/g, "")
    .replace(/subgroupMatrixLoad<(\w+), ?(\w+)>\(&\w+,/g, "load_$1_$2(")
    .replace(/subgroupMatrixStore<row_major>\(&\w+,/g, "store_matrix(");
  return `${replaced}
    alias Left = array<mat4x4f, ${(m * k) / 16}>;
    alias Right = array<mat4x4f, ${(k * n) / 16}>;
    alias Result = array<mat4x4f, ${(m * n) / 16}>;
    fn unpack_halves(unit: vec4u, half: u32) -> vec4f {
      return vec4f(unpack2x16float(unit[2u * half]), unpack2x16float(unit[2u * half + 1u]));
    }
    ${defineLoad("Left", [m, k], type, "row_major", memory)}
    ${defineLoad("Right", [k, n], type, "row_major", memory)}
    ${defineLoad("Right", [k, n], type, "col_major", memory)}
    ${defineLoad("Result", [m, n], "f32", "row_major", memory)}
    fn store_matrix(offset: u32, matrix: Result, stride: u32) {
      for (var i = u.zero; i < ${(m * n) / 4}u + u.zero; i++) {
        let row = i / ${n / 4}u;
        let c = i % ${n / 4}u;
        ${memory}[offset + row * stride + c] = bitcast<vec4u>(matrix[row / 4u * ${n / 4}u + c][row % 4u]);
      }
    }
    fn subgroupMatrixMultiplyAccumulate(left: Left, right: Right, sums: Result) -> Result {
      var result = sums;
      for (var i = u.zero; i < ${(m * n * k) / 64}u + u.zero; i++) {
        let at = i / ${k / 4}u;
        let j = i % ${k / 4}u;
        result[at] += right[j * ${n / 4}u + at % ${n / 4}u] * left[at / ${n / 4}u * ${k / 4}u + j];
      }
      return result;
    }`;
}
