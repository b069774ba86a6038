function refuse(): never {
  throw new TypeError("A model's maps are read-only. Copy one with `new Map(map)`.");
}

/** A real `Map` whose methods cannot change it. */
export class FrozenMap<V> extends Map<string, V> {
  override set(): never {
    refuse();
  }

  override delete(): never {
    refuse();
  }

  override clear(): never {
    refuse();
  }
}

/** Fills a `FrozenMap`. */
export function put<V>(map: FrozenMap<V>, key: string, value: V): void {
  Map.prototype.set.call(map, key, value);
}

/** Freezes parsed JSON, with everything in it. */
export function deepFreeze<T>(value: T): T {
  if (value && typeof value === 'object') {
    Object.freeze(value);
    for (const member of Array.isArray(value) ? value : Object.values(value)) deepFreeze(member);
  }
  return value;
}
