export { compose, type Draft, dataSection, typedIdOf } from './compose.js';
export { type Content, contentOf, entriesOf, idOf } from './content.js';
export { DEFAULT_PRIORITY, Envelope, findEntry, PRIORITIES } from './envelope.js';
export { fieldOf, Qualifier, spellBytes } from './fields.js';
export { Header, Note, PROPERTY_FIELDS, Report, Section } from './names.js';
export { checkBody, HOP_ALLOWANCE_BYTES, readEnvelope } from './read.js';
export { appendStoredHead, type Hop, writeHead } from './write.js';
