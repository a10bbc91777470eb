export { runNode } from './run.js';
