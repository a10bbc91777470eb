import type { Committer, Contributor } from './committer.js';
import { Outdated } from './outdated.js';
import { type Change, type Store, seal, unseal } from './store.js';

const PREFIX = 'document:';

/** Small JSON records that are all held in memory, such as durable subscriptions and neighbours' adverts. */
export class Documents implements Contributor {
  /** As `kind:id`. Each stays in the store, and is reported at every start, until it is set. */
  readonly damaged: string[] = [];
  private readonly values = new Map<string, unknown>();
  private readonly outdated = new Outdated<string>();

  constructor(private readonly committer: Committer) {}

  async load(store: Store, onDamage: (key: string) => void): Promise<void> {
    for await (const { key, value } of store.scan(PREFIX)) {
      const content = unseal(value);
      if (content) this.values.set(key.slice(PREFIX.length), JSON.parse(content.toString()));
      else {
        onDamage(key);
        this.damaged.push(key.slice(PREFIX.length));
      }
    }
  }

  /** The documents of one kind, as they were set. */
  all<T>(kind: string): T[] {
    return [...this.values].filter(([key]) => key.startsWith(`${kind}:`)).map(([, value]) => value as T);
  }

  /** Undefined deletes. */
  set(kind: string, id: string, value: unknown): void {
    const key = `${kind}:${id}`;
    if (value === undefined) this.values.delete(key);
    else this.values.set(key, value);
    this.outdated.add(key);
    this.committer.now();
  }

  collect(changes: Change[]): void {
    for (const key of this.outdated.collect()) {
      const value = this.values.get(key);
      changes.push({
        key: PREFIX + key,
        value: value === undefined ? value : seal(Buffer.from(JSON.stringify(value))),
      });
    }
  }

  finish(succeeded: boolean): void {
    this.outdated.finish(succeeded);
  }
}
