export { startAdmin } from './server.js';
