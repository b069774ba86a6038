import type { Model } from 'tensorferry';
import { el } from '../ui/dom.js';
import { formatValue } from '../ui/numbers.js';
import { indicesWhere, searchList } from '../ui/search.js';
import { asList } from './metadata.js';

const TOKENS = 'tokenizer.ggml.tokens';
/** GGUF's token types by number. Normal tokens go unmarked. */
const KINDS = ['', '', 'unknown', 'control', 'user-defined', 'unused', 'byte'];
/** How byte-level BPE and SentencePiece write a space. */
const SPACE_MARKS = /[Ġ▁]/g;

export const hasVocabulary = (model: Model) => model.metadata.has(TOKENS);

export function vocabularyView({ metadata }: Model): HTMLElement {
  const tokens = asList(metadata.get(TOKENS)) ?? [];
  const kinds = asList(metadata.get('tokenizer.ggml.token_type'));
  const scores = asList(metadata.get('tokenizer.ggml.scores'));
  const plain = (text: unknown) => `${text}`.replace(SPACE_MARKS, ' ').toLowerCase();
  let texts: string[] | undefined;

  /** The token with that id, then tokens that are the query, then those that contain it. */
  function find(query: string): number[] {
    texts ??= Array.from(tokens, plain);
    const all = texts;
    const wanted = plain(query);
    const id = /^\d+$/.test(query) ? Number(query) : -1;
    const rank = (index: number) => (index === id ? 0 : all[index]?.trim() === wanted.trim() ? 1 : 2);
    const found = indicesWhere(all.length, (index) => index === id || !!all[index]?.includes(wanted));
    return found.sort((a, b) => rank(a) - rank(b));
  }

  const row = (index: number) =>
    el(
      'div',
      {},
      el('span', 'index', `${index}`),
      el('span', 'name', el('span', 'token', `${tokens[index]}`)),
      el('span', 'note', KINDS[Number(kinds?.[index])]),
      scores && el('span', { class: 'index', title: 'Score' }, formatValue(Number(scores[index]))),
    );
  return searchList({ noun: 'tokens by text or id', length: tokens.length, find, row });
}
