import { type Levels, MAX_LEVELS } from '../swim/index.js';
import { aggregate } from './aggregate.js';

/**
 * Interest that fits an advert: as it is if that will do, and otherwise cut ever shorter and ended with `#`.
 * Wider interest loses nothing. It only draws some publications that nobody then takes.
 */
export function widen(interest: Levels[], maxCharacters: number): Levels[] {
  let patterns = interest;
  for (;;) {
    let [characters, longest] = [0, 0];
    for (const pattern of patterns) {
      for (const level of pattern) characters += level.length + 3;
      longest = Math.max(longest, pattern.length);
    }
    if (longest <= 1 || (characters <= maxCharacters && longest <= MAX_LEVELS)) {
      return characters <= maxCharacters ? patterns : [['#']];
    }
    // Long patterns are halved, and short ones lose a level at a time.
    const kept = longest > MAX_LEVELS ? MAX_LEVELS - 1 : longest > 8 ? longest >> 1 : longest - 2;
    patterns = aggregate(
      patterns.map((pattern) => (pattern.length > kept + 1 ? [...pattern.slice(0, kept), '#'] : pattern)),
    );
  }
}
