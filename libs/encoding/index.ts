export { Code } from './codes.js';
export { DecodeError, Reader, type Scalar, wordAt } from './reader.js';
export { Writer } from './writer.js';
