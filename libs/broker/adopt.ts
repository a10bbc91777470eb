import { type Copy, type Journal, slotOf } from '../journal/index.js';
import type { Destination } from '../routing/index.js';
import { addStamp, pathOf } from '../swim/index.js';
import type { Broker } from './broker.js';

const MESSAGES_PER_COMMIT = 2000;

/**
 * Moves another Gateway's copies to this one, as if it had passed them on, and returns their number. Each is stored
 * here before it is removed there. A crash in between repeats some, which the delivering Edge suppresses.
 */
export async function adopt(broker: Broker, memberId: string, theirs: Journal<Destination>): Promise<number> {
  const messages: Copy[][] = [];
  theirs.copies.forEachStored((copy) => {
    const last = messages.at(-1);
    if (last && theirs.copies.areOfOneMessage(last[0]!, copy)) last.push(copy);
    else messages.push([copy]);
  });

  const mover = new Mover(broker, memberId, theirs);
  for (let next = 0; next < messages.length;) {
    const start = next;
    do {
      const copies = messages[next++]!;
      while (!theirs.copies.envelope(copies[0]!))
        await new Promise<void>((then) => theirs.copies.fetch(copies[0]!, then));
      mover.move(copies);
    } while (next < messages.length && next - start < MESSAGES_PER_COMMIT && !broker.commits.isBehind);
    await new Promise<void>((then) => broker.context.journal.committer.afterCommit(then));
    for (const copy of messages.slice(start, next).flat()) theirs.copies.remove(copy);
  }
  await new Promise<void>((then) => theirs.committer.afterCommit(then));
  return messages.reduce((count, copies) => count + copies.length, 0);
}

class Mover {
  private readonly onward = new WeakMap<Destination, Destination>();

  constructor(
    private readonly broker: Broker,
    private readonly memberId: string,
    private readonly theirs: Journal<Destination>,
  ) {}

  move(copies: readonly Copy[]): void {
    const { settings, clock, journal } = this.broker.context;
    const batch = this.theirs.copies.batchOf(copies[0]!);
    const envelope = this.theirs.copies.envelope(copies[0]!)!;
    const given = copies.map((copy) => batch.destination(slotOf(copy)));
    if (given.some((each) => this.hasBeenHere(each))) {
      envelope.turns = [...envelope.turns, pathOf(envelope.stamps).length - 1];
    }
    const now = clock.now();
    envelope.stamps = addStamp(addStamp(envelope.stamps, this.memberId, 'OUT', now), settings.id, 'IN', now);
    const destinations = given.map((each) => this.continued(each));
    const first = this.broker.commits.add(envelope, destinations, batch.terms(slotOf(copies[0]!)));
    // Dead letters stay dead letters.
    copies.forEach((copy, index) => {
      journal.copies.batchOf(first).setState(slotOf(first + index), batch.state(slotOf(copy)));
    });
  }

  private hasBeenHere(destination: Destination): boolean {
    return 'journey' in destination && destination.journey.path.includes(this.broker.context.settings.id);
  }

  private continued(destination: Destination): Destination {
    if (!('journey' in destination)) return destination;
    const { path, turns } = destination.journey;
    const leg = this.hasBeenHere(destination)
      ? { path: [this.memberId], turns: turns + 1 }
      : { path: [...path, this.memberId] };
    const onward = this.onward.get(destination) ?? { ...destination, journey: { ...destination.journey, ...leg } };
    this.onward.set(destination, onward);
    return onward;
  }
}
