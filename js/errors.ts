/** The stable reasons for which a call can fail. `docs/errors.md` explains each. */
export type ErrorCode =
  | 'NOT_A_MODEL'
  | 'TRUNCATED'
  | 'MALFORMED'
  | 'LIMIT_EXCEEDED'
  | 'UNSUPPORTED_DTYPE'
  | 'SIZE_MISMATCH'
  | 'NOT_FOUND'
  | 'HTTP'
  | 'NETWORK'
  | 'SOURCE_CHANGED'
  | 'INTEGRITY'
  | 'TOO_LARGE'
  | 'F16_OVERFLOW'
  | 'OUT_OF_MEMORY'
  | 'DEVICE_LOST'
  | 'STORAGE'
  | 'INVALID_ARGUMENT'
  | 'NOT_INITIALIZED';

/** One of several models in a folder or repository. */
export interface ModelChoice {
  /** Pass this as `variant` to open it. */
  readonly variant: string;
  /** The file that it is opened from. */
  readonly path: string;
  /** Its index, shards or single file. */
  readonly files: readonly string[];
  /** Their bytes together, where a repository or picked files tell them. */
  readonly size?: number;
}

/**
 * Why Hugging Face refused: the repository does not exist or is private, it has no such revision, its terms have
 * not been accepted, or the token is wrong or has expired.
 */
export type RefusalReason = 'repository' | 'revision' | 'gated' | 'token';

/** Where an error happened, as far as that is known. */
export interface ErrorContext {
  /** The file's name, without folder or query string. */
  file?: string | undefined;
  /** The tensor's name. */
  tensor?: string | undefined;
  /** The byte offset in `file`. */
  offset?: number | undefined;
  /** The HTTP status. */
  status?: number | undefined;
  /** The models to choose from, where the files hold several. */
  choices?: readonly ModelChoice[] | undefined;
  /** The shards that a model lacks. */
  missing?: readonly string[] | undefined;
  /** Why Hugging Face refused. */
  reason?: RefusalReason | undefined;
  /** The error that led to this one. */
  cause?: unknown;
}

/** The one error class of the library. The message names the cause and the remedy. */
export class TensorFerryError extends Error {
  override readonly name = 'TensorFerryError';
  /** The stable reason. */
  readonly code: ErrorCode;
  /** The file's name, where one is involved. */
  declare readonly file?: string;
  /** The tensor's name, where one is involved. */
  declare readonly tensor?: string;
  /** The byte offset in `file`, where one is involved. */
  declare readonly offset?: number;
  /** The HTTP status, where a server refused. */
  declare readonly status?: number;
  /** The models to choose from, where `variant` is needed or matches none. */
  declare readonly choices?: readonly ModelChoice[];
  /** The shards that are missing, where `partial` would open the others. */
  declare readonly missing?: readonly string[];
  /** Why Hugging Face refused, where it says so. */
  declare readonly reason?: RefusalReason;

  constructor(code: ErrorCode, message: string, context: ErrorContext = {}) {
    super(message);
    this.code = code;
    Object.assign(
      this,
      Object.fromEntries(Object.entries(context).filter(([, value]) => value !== undefined)),
    );
  }
}

/** The error for a call that breaks the documented contract. */
export function invalidArgument(message: string, context?: ErrorContext): TensorFerryError {
  return new TensorFerryError('INVALID_ARGUMENT', message, context);
}
