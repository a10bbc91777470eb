import type { Client, TopicGuard } from '../broker/index.js';
import type { Envelope } from '../message/index.js';
import { Condition, canonicalName, type Levels, quote, Refusal } from '../swim/index.js';
import { domainsOf, REGISTRATION_PATH, VERSION } from './names.js';
import type { ObjectTree, Placed } from './object-tree.js';
import type { Access } from './requests.js';

type Reader = Pick<Client, 'name' | 'roles'>;

interface Target {
  operation: 'data' | 'command' | 'response';
  /** Who has sent the command. */
  user: string | undefined;
  path: Levels;
  placed: Placed | undefined;
}

/** Who may use the topics of CSMIM objects. It only ever narrows a participant's grants. */
export class Guard implements TopicGuard {
  /** `requested` hears who is sending a request to the registration service, and may throw a Refusal. */
  constructor(
    private readonly objects: ObjectTree,
    private readonly requested: (client: Client, request: Envelope) => void,
  ) {}

  checkPublish(publisher: Client, topic: Levels, envelope: Envelope): void {
    const target = this.targetOf(topic);
    if (!target) return;
    const { operation, user, path, placed } = target;
    const { name } = publisher;
    if (operation === 'command') {
      if (user !== name) refuse(`${name} sends commands under ${VERSION}/command/${name}/ only`);
      if (!permits(publisher, target, 'modify')) refuse(`${name} lacks the roles to modify ${quote(path.join('/'))}`);
      if (placed?.object.path === REGISTRATION_PATH) this.requested(publisher, envelope);
    } else if (placed) {
      if (placed.owner !== name) refuse(`${quote(placed.object.path)} is registered by another server`);
    } else {
      const domains = domainsOf(publisher);
      if (domains.length > 0 && !domains.includes(path[0]!))
        refuse(`${name} is not of the domain ${quote(path[0] ?? '')}`);
    }
  }

  mayRead(reader: Reader, topic: Levels): boolean {
    const target = this.targetOf(topic);
    if (!target) return true;
    const { operation, user, placed } = target;
    if (operation === 'data') return permits(reader, target, 'read');
    if (reader.name === user || reader.name === placed?.owner) return true;
    // A server that has not registered must still hear its commands.
    return operation === 'command' && !placed;
  }

  private targetOf(topic: Levels): Target | undefined {
    const [version, operation, user = ''] = topic;
    if (version !== VERSION || (operation !== 'data' && operation !== 'command' && operation !== 'response')) {
      return undefined;
    }
    const path = topic.slice(operation === 'data' ? 2 : 3);
    return {
      operation,
      user: operation === 'data' ? undefined : canonicalName(user),
      path,
      placed: this.objects.holding(path),
    };
  }
}

function permits({ name, roles = [] }: Reader, { path, placed }: Target, use: keyof Access): boolean {
  if (!placed || placed.owner === name) return true;
  const lists = placed.resources.get(path[placed.levels.length]!)?.[use] ?? placed.object[use];
  return lists?.some((list) => list.every((role) => roles.includes(role))) ?? true;
}

function refuse(problem: string): never {
  throw new Refusal(Condition.unauthorized, problem);
}
