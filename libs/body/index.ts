export { checksumOf } from './checksum.js';
export { originalBody, pack, Unpacker } from './packing.js';
