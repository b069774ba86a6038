// What parts and fusions of tensors should hold, worked out from their reference values. It runs in Node and in
// the browser.

function joined(pieces) {
  const values = new Float32Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  let at = 0;
  for (const piece of pieces) {
    values.set(piece, at);
    at += piece.length;
  }
  return values;
}

/** The runs of `length` values that have these indices: rows, or experts. */
export const picked = (values, length, indices) =>
  joined(indices.map((index) => values.subarray(index * length, (index + 1) * length)));

/** Matrices stored by rows are stacked, and those stored by columns are set side by side. */
export function fusedValues(tensors, byColumns) {
  if (!byColumns) return joined(tensors.map(({ values }) => values));
  const lines = Array.from({ length: tensors[0].shape[0] }, (_, line) =>
    tensors.map(({ values, shape }) => picked(values, shape[1], [line])),
  );
  return joined(lines.flat());
}

/** Whether a tensor's rows can be told apart: one stored by columns must state the shape that it is stored in. */
export const hasRows = ({ layout, originalShape }) => layout !== 'column' || !!originalShape;
