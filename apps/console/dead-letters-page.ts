import type { CountView, DeadLetterSelection, DeadLettersView, DeadLetterView } from '../../libs/operations/views.js';
import { type ApiError, withQuery } from './api.js';
import { byId, type Content, render, tag } from './dom.js';
import type { Feeds } from './feeds.js';
import { counted, momentOf, size } from './figures.js';
import type { Page } from './page.js';
import { button, type Column, filterForm, link, name, note, panel, state, table, traceLink } from './widgets.js';

const PAGE_ROWS = 50;

export const deadLettersPage: Page = ({ feeds, query }) => {
  const filter = { reason: query.reason, recipient: query.recipient };
  const isFiltered = Boolean(filter.reason || filter.recipient);
  const path = withQuery('dead-letters', { ...filter, after: query.after, limit: `${PAGE_ROWS}` });

  const replayAll = async () => {
    const which = isFiltered ? 'all dead letters that match the filter' : 'all dead letters';
    if (!(await confirm(`Replay ${which}?`, 'This includes those on other pages.', 'Replay'))) return;
    await act(feeds, 'replay', isFiltered ? filter : { all: true });
  };
  const draw = ({ deadLetters, total, next }: DeadLettersView) => [
    deadLetters.length > 0 &&
      tag(
        'div',
        { class: 'actions' },
        note(`${deadLetters.length} listed, oldest first. This node holds ${counted(total, 'dead letter')}.`),
        button(isFiltered ? 'Replay all that match…' : 'Replay all…', replayAll),
        button('Purge those listed…', () => purge(feeds, deadLetters), { class: 'danger' }),
      ),
    table(deadLetters, ({ id }) => `${id}`, columns(feeds), total > 0 ? 'No dead letters here.' : 'No dead letters.'),
    tag(
      'nav',
      { class: 'actions', 'aria-label': 'Pages of dead letters' },
      query.after && link('dead-letters', filter, 'First page'),
      next !== undefined && link('dead-letters', { ...filter, after: `${next}` }, 'Next page'),
    ),
  ];
  const form = filterForm('dead-letters', query, { reason: 'Reason', recipient: 'Recipient' });
  return panel('Dead letters', feeds.read<DeadLettersView>(path), draw, form);
};

function columns(feeds: Feeds): Column<DeadLetterView>[] {
  const actions = (letter: DeadLetterView) => {
    const which = `${letter.messageId} for ${letter.recipient}`;
    return [
      button('Replay', () => act(feeds, 'replay', { ids: [letter.id] }), { 'aria-label': `Replay ${which}` }),
      button('Purge…', () => purge(feeds, [letter]), { class: 'danger', 'aria-label': `Purge ${which}` }),
    ];
  };
  const message = ({ messageId, gufi, topic }: DeadLetterView) => [
    traceLink(messageId),
    gufi && tag('small', {}, 'GUFI ', traceLink(gufi)),
    topic && tag('small', {}, 'Topic ', name(topic)),
  ];
  return [
    { title: 'Arrived', cell: ({ arrivedAt }) => tag('time', {}, momentOf(arrivedAt)) },
    { title: 'Reason', cell: ({ reason }) => state('bad', reason) },
    { title: 'Message', cell: message },
    { title: 'Source', cell: ({ source }) => name(source) },
    { title: 'Recipient', cell: ({ recipient }) => name(recipient) },
    { title: 'Size', cell: ({ bytes }) => size(bytes), isFigure: true },
    { title: 'Actions', cell: actions, isFigure: true },
  ];
}

/** By id, so that a letter which arrives while the question is open is not purged unseen. */
async function purge(feeds: Feeds, letters: DeadLetterView[]): Promise<void> {
  const [first] = letters;
  const which = letters.length === 1 && [name(first!.messageId), ' for ', name(first!.recipient), '. '];
  const question = `Purge ${counted(letters.length, 'dead letter')}?`;
  if (!(await confirm(question, [which, 'A purge cannot be undone.'], 'Purge'))) return;
  await act(feeds, 'purge', { ids: letters.map(({ id }) => id) });
}

function confirm(question: string, detail: Content, verb: string): Promise<boolean> {
  const dialog = byId<HTMLDialogElement>('confirmation');
  const cancel = tag('button', { value: '', autofocus: true }, 'Cancel');
  const answers = tag('form', { method: 'dialog' }, cancel, tag('button', { value: 'yes', class: 'danger' }, verb));
  render(dialog, [tag('h2', { id: 'question' }, question), tag('p', {}, detail), answers]);
  dialog.showModal();
  return new Promise((resolve) => {
    // Not on close, which comes later, and may then be taken for the answer to the next question.
    dialog.onsubmit = ({ submitter }) => resolve(submitter?.getAttribute('value') === 'yes');
    dialog.oncancel = () => resolve(false);
  });
}

async function act(feeds: Feeds, action: 'replay' | 'purge', selection: DeadLetterSelection): Promise<void> {
  const [doing, done] = action === 'replay' ? ['Replaying…', 'Replayed'] : ['Purging…', 'Purged'];
  render(byId('outcome'), state('moving', doing));
  const outcome = await feeds.api.post<CountView>(`dead-letters/${action}`, selection).then(
    ({ count }) => state(count > 0 ? 'good' : 'warning', `${done} ${counted(count, 'dead letter')}.`),
    ({ message, status }: ApiError) =>
      state('bad', status ? `The ${action} failed. ` : `The ${action} may or may not have been done. `, message),
  );
  render(byId('outcome'), outcome);
  feeds.refresh();
}
