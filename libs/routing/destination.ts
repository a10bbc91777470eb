import { type Levels, parseMailbox } from '../swim/index.js';

/** What routing needs to know of a message. It is stored with each copy, so a backlog is routed again without its bodies. */
export interface Journey {
  source: string;
  /** The nodes that it passed before this one, since it was last handed back. */
  path: readonly string[];
  /** How often it has been handed back. */
  turns: number;
  /** It has been here before, and was not handed back. */
  isLoop: boolean;
  /** The link that it came over takes nothing for this recipient. */
  isBarred?: true;
  topic?: Levels;
}

/** Where one copy has to get to. */
export type Destination =
  /** A participant's queue, such as RJ_JAL.OUT. */
  | { kind: 'mailbox'; to: string; journey: Journey }
  /** For a publication: an Edge with interest in it. */
  | { kind: 'edge'; to: string; journey: Journey }
  /** For a publication: the node above. `to` is the preferred one. */
  | { kind: 'uplink'; to: string; journey: Journey }
  /**
   * `isReplay` marks a retained value that is given to a new subscription, and `isEcho` what its own session has
   * published, which only some of its filters take.
   */
  | { kind: 'subscription'; to: string; owner: string; isDurable: boolean; isReplay?: true; isEcho?: true }
  /** The retained value of the topic `to`, or the record that it was deleted. `digest` tells a retry of it from others. */
  | { kind: 'retained'; to: string; source: string; version: string; isDeleted: boolean; digest?: number }
  /** The remains of a damaged record. */
  | { kind: 'salvage'; to: '' };

export type Travelling = Extract<Destination, { journey: Journey }>;

export function isReport({ kind, to }: Destination): boolean {
  return kind === 'mailbox' && parseMailbox(to)?.kind === 'REPORTS';
}

/** Whose allowance a stored message counts against. What only subscriptions hold counts against their owners. */
export function senderOf(destination: Destination): string {
  if (destination.kind === 'retained') return destination.source;
  return 'journey' in destination ? destination.journey.source : '';
}
