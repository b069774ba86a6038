// Prints results as Markdown.

/** Three significant digits, or a whole number. */
export function figure(value) {
  if (typeof value !== 'number') return value ?? '';
  return (value >= 100 ? Math.round(value) : Number(value.toPrecision(3))).toLocaleString('en-US');
}

export const ratio = (a, b) => (a && b ? `${(a / b).toFixed(a / b < 10 ? 2 : 1)}x` : '');
export const percent = (a, b) => `${Math.round((100 * a) / b)}%`;

export function table(title, head, rows) {
  if (!rows.length) return;
  const line = (cells) => `| ${cells.map(figure).join(' | ')} |`;
  const rule = `|---|${'--:|'.repeat(head.length - 1)}`;
  console.log([`\n### ${title}\n`, line(head), rule, ...rows.map(line)].join('\n'));
}
