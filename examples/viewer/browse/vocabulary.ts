import type { Model, ModelTensor } from 'tensorferry';
import { button, el, nameLabel, note } from '../ui/dom.js';
import { formatValue } from '../ui/numbers.js';
import { indicesWhere, listWithDetail } from '../ui/search.js';
import { asList } from './metadata.js';
import { byteLevelText, sentencePieceText } from './token-text.js';

const TOKENS = 'tokenizer.ggml.tokens';
/** GGUF's token types by number. Normal tokens go unmarked. */
const KINDS = ['', '', 'unknown', 'control', 'user-defined', 'unused', 'byte'];
/** Tokens that were added to a vocabulary are stored as their own text. */
const ADDED_KINDS = ['control', 'user-defined'];

export const hasVocabulary = (model: Model) => model.metadata.has(TOKENS);

/** The matrices with a row for each token. Tables of positions are embeddings too, but shorter. */
function tokenTables({ tensors }: Model, tokenCount: number): ModelTensor[] {
  const tables = [...tensors.values()].filter(
    ({ role, shape }) => (role === 'embedding' || role === 'lm_head') && shape.length === 2,
  );
  const longest = tables.reduce((rows, { shape: [height = 0] }) => Math.max(rows, height), 0);
  return tables.filter(({ shape: [height = 0] }) => height >= Math.min(longest, tokenCount));
}

export function vocabularyView(
  model: Model,
  showRow: (table: ModelTensor, row: number) => void,
): HTMLElement {
  const { metadata } = model;
  const tokens = asList(metadata.get(TOKENS)) ?? [];
  const kinds = asList(metadata.get('tokenizer.ggml.token_type'));
  const scores = asList(metadata.get('tokenizer.ggml.scores'));
  const decode = metadata.get('tokenizer.ggml.model') === 'gpt2' ? byteLevelText : sentencePieceText;
  const tables = tokenTables(model, tokens.length);
  const kindOf = (id: number) => KINDS[Number(kinds?.[id])] ?? '';
  const stored = (id: number) => `${tokens[id]}`;
  const textOf = (id: number) => (ADDED_KINDS.includes(kindOf(id)) ? stored(id) : decode(stored(id)));
  const folded = (text: string) => text.normalize().toLowerCase();
  let texts: string[] | undefined;

  /** The token with that id, then tokens that are the query, then those that hold it as text or as stored. */
  function find(query: string): number[] {
    texts ??= Array.from(tokens, (_, id) => folded(textOf(id)));
    const all = texts;
    const wanted = folded(query);
    const wantedId = /^\d+$/.test(query) ? Number(query) : -1;
    const isQuery = (id: number) => all[id]?.trim() === wanted.trim() || stored(id) === query;
    const holdsQuery = (id: number) => all[id]?.includes(wanted) || stored(id).includes(query);
    const rank = (id: number) => (id === wantedId ? 0 : isQuery(id) ? 1 : 2);
    return indicesWhere(all.length, (id) => id === wantedId || holdsQuery(id)).sort(
      (a, b) => rank(a) - rank(b),
    );
  }

  const row = (id: number) =>
    el(
      'div',
      {},
      el('span', 'index', `${id}`),
      el('span', 'name', el('span', 'token', textOf(id))),
      el('span', 'note', kindOf(id)),
      textOf(id) !== stored(id) && nameLabel(stored(id), 'stored note'),
      scores && el('span', { class: 'index', title: 'Score' }, formatValue(Number(scores[id]))),
    );

  function detail(id: number) {
    const links = tables
      .filter(({ shape: [height = 0] }) => id < height)
      .map((table) => button(`Its row in ${table.name}`, () => showRow(table, id), { class: 'link' }));
    return [
      el('h2', {}, `Token ${id}: “${textOf(id)}”`),
      note(`Stored as “${stored(id)}”.`, !links.length && ' This file has no embedding for it.'),
      ...links.map((link) => el('p', {}, link)),
    ];
  }

  return listWithDetail(
    { noun: 'tokens', hint: 'by text or id', length: tokens.length, find, row },
    { key: 'token', nameOf: String, prompt: 'Choose a token to go to its row of the embeddings.', detail },
  );
}
