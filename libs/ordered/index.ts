export { firstPassing } from './search.js';
export { SerialMap } from './serial-map.js';
