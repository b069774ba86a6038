// Lists the models in a Hugging Face repository. A link to one file needs none of this: the library opens it.
import { TensorFerryError } from 'tensorferry';

const REPOSITORY =
  /^https:\/\/(?:huggingface|hf)\.co\/([\w.-]+\/[\w.-]+)(?:\/tree\/([^/?#]+)(?:\/([^?#]+))?)?\/?(?:[?#].*)?$/;
const HUB = 'https://huggingface.co';
const SHARD = /-\d{5}-of-\d{5}(?=\.\w+$)/;

export interface HubModel {
  readonly path: string;
  readonly url: string;
  /** Of all its shards. */
  readonly size: number;
}

interface HubFile {
  readonly rfilename: string;
  readonly size?: number;
}

export const isRepository = (url: string) => REPOSITORY.test(url);

export async function listRepository(url: string, request: RequestInit): Promise<HubModel[]> {
  const [, name, revision = 'main', folder = ''] = REPOSITORY.exec(url) ?? [];
  const response = await fetch(`${HUB}/api/models/${name}/revision/${revision}?blobs=true`, request).catch(
    (cause) => {
      throw new TensorFerryError('NETWORK', 'Hugging Face could not be reached. Check the connection.', {
        cause,
      });
    },
  );
  const { ok, status } = response;
  if (!ok)
    throw new TensorFerryError('HTTP', `Hugging Face answered ${status} for ${name}. Check the link.`, {
      status,
    });
  const { siblings }: { siblings: HubFile[] } = await response.json();

  // Shards and their index have the same name once the numbering and the index's ending are taken off.
  const models = new Map<string, HubModel>();
  for (const { rfilename: path, size = 0 } of siblings) {
    const isIndex = path.endsWith('.safetensors.index.json');
    if (!path.startsWith(decodeURIComponent(folder)) || !(isIndex || /\.(gguf|safetensors)$/.test(path)))
      continue;
    const key = path.replace(SHARD, '').replace(/\.index\.json$/, '');
    const known = models.get(key);
    const url = `${HUB}/${name}/resolve/${revision}/${path.split('/').map(encodeURIComponent).join('/')}`;
    const entry = known && !isIndex ? known : { path, url };
    models.set(key, { ...entry, size: (known?.size ?? 0) + size });
  }
  if (models.size) return [...models.values()];
  throw new TensorFerryError(
    'NOT_A_MODEL',
    `${name} has no GGUF or safetensors file there. Try another repository.`,
  );
}
