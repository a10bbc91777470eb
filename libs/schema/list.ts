import { z } from 'zod';

/**
 * For lists that others send. z.array checks its length last and keeps an issue for every bad item, so a few
 * kilobytes of them can overflow the stack or fill the heap. This checks the length first and stops at the first.
 */
export function listOf<Item extends z.ZodType>(item: Item, maxLength: number, minLength = 0) {
  return z.unknown().transform((given, { issues }): z.output<Item>[] => {
    if (!Array.isArray(given) || given.length < minLength || given.length > maxLength) {
      issues.push({ code: 'custom', input: given, message: `expected a list of ${minLength} to ${maxLength} items` });
      return z.NEVER;
    }
    const items: z.output<Item>[] = [];
    for (const each of given) {
      const result = item.safeParse(each);
      if (!result.success) {
        const { path, message } = result.error.issues[0]!;
        issues.push({ code: 'custom', input: each, path: [items.length, ...path], message });
        return z.NEVER;
      }
      items.push(result.data);
    }
    return items;
  });
}
