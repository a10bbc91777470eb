export { Atlas } from './atlas.js';
export type { Inquiry } from './control-message.js';
export { Federation } from './federation.js';
export type { Network } from './neighbour.js';
export { describeReach, describeSelf } from './self.js';
