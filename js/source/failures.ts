import { invalidArgument, TensorFerryError } from '../errors.js';

export function closedError(file: string): TensorFerryError {
  return invalidArgument('The model has been closed.', { file });
}

export function fileChanged(file: string, cause?: unknown): TensorFerryError {
  const message = `${file || 'The file'} changed while it was being read. Open the model again.`;
  return new TensorFerryError('SOURCE_CHANGED', message, { file, cause });
}

/** The `NOT_FOUND` errors for files that may well exist. */
const outOfReach = new WeakSet<object>();

/** The error for a file that is not there. */
export function notFound(file: string, remedy: string, status?: number): TensorFerryError {
  const message = `${file || 'The file'} was not found. ${remedy}`;
  return new TensorFerryError('NOT_FOUND', message, { file, status });
}

/** The error for a file that may be there, but that we are not allowed to read. */
export function unreadable(file: string, remedy: string, status?: number): TensorFerryError {
  const error = notFound(file, remedy, status);
  outOfReach.add(error);
  return error;
}

/** Whether an error says that a file does not exist, rather than that it was refused or could not be read. */
export function isAbsent(error: unknown): boolean {
  if (!(error instanceof TensorFerryError)) return false;
  return error.code === 'NOT_FOUND' ? !outOfReach.has(error) : error.status === 410;
}

/** The error for an HTTP status that asking again would not change. */
export function refused(file: string, status: number): TensorFerryError {
  if (status === 404) return notFound(file, 'Check the URL (HTTP 404).', status);
  const remedy =
    status === 401
      ? 'Pass a valid token in `headers`, as `Authorization`.'
      : status === 403
        ? 'Check that your token has access, or that the signed URL has not expired.'
        : 'Check the URL and the server.';
  const message = `The server answered HTTP ${status} for ${file || 'the file'}. ${remedy}`;
  return new TensorFerryError('HTTP', message, { file, status });
}

/** The error for a shard whose length is known and is not the one that its model states. */
export function wrongSize(
  file: string,
  size: number | undefined,
  stated: number | undefined,
): TensorFerryError | undefined {
  if (size === undefined || stated === undefined || size === stated) return undefined;
  const message = `Shard ${JSON.stringify(file)} has ${size} bytes, but the manifest says ${stated}. Download it again.`;
  return new TensorFerryError(size < stated ? 'TRUNCATED' : 'SIZE_MISMATCH', message, { file });
}
