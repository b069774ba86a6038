// Writes the one ONNX graph that the tests need. Field numbers are those of onnx.proto.

const varint = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >> 7)]);

/** A Protocol Buffers field: a whole number, a text, or a message made of other fields. */
function field(number, ...content) {
  if (typeof content[0] === 'number') return [...varint(number << 3), ...varint(content[0])];
  const bytes = content.flatMap((part) => (typeof part === 'string' ? [...Buffer.from(part)] : part));
  return [...varint((number << 3) | 2), ...varint(bytes.length), ...bytes];
}

const FLOAT = 1;

/** A ValueInfoProto: a float tensor with named dimensions. */
function value(name, ...dimensions) {
  const shape = field(2, ...dimensions.map((dimension) => field(1, field(2, dimension))));
  return [...field(1, name), ...field(2, field(1, field(1, FLOAT), shape))];
}

const node = (operator, inputs, output) =>
  field(1, ...inputs.map((input) => field(1, input)), field(2, output), field(4, operator));

/**
 * `y = weight · x`. Both are negated first, because it is the element-wise operators that read 16 bytes at a time,
 * and so depend on the padding of the weight's buffer.
 */
export function projectionGraph() {
  const graph = field(
    7,
    node('Neg', ['weight'], 'minus_weight'),
    node('Neg', ['x'], 'minus_x'),
    node('MatMul', ['minus_weight', 'minus_x'], 'y'),
    field(2, 'project'),
    field(11, value('weight', 'rows', 'columns')),
    field(11, value('x', 'columns')),
    field(12, value('y', 'rows')),
  );
  const irVersion = field(1, 8);
  const operatorSet = field(8, field(2, 17));
  return Uint8Array.from([...irVersion, ...graph, ...operatorSet]);
}
