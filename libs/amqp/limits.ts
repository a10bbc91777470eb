/** No peer may ask for smaller frames (§2.7.1). */
export const MIN_FRAME_BYTES = 512;
export const MAX_LOGIN_FRAME_BYTES = 4096;
/** Performatives that go through the general codec, which needs many bytes of memory for each byte of input. */
export const MAX_CONTROL_BYTES = 65_536;
/** What a peer may send ahead while its login is being checked. */
export const MAX_HELD_BYTES = 1 << 20;

export const MAX_SESSIONS = 1024;
export const MAX_HANDLE = 65_535;
/** Links that we have detached, and that the peer keeps, beyond `maxLinks`. */
export const MAX_LINGERING_LINKS = 1024;
export const MAX_UNSETTLED_PER_LINK = 65_536;
/** The half-received messages of one connection, in multiples of the largest message. */
export const MAX_PARTIAL_MESSAGES = 4;
/** Between nodes, each of ten priorities may interrupt the one below it. */
export const MAX_PARTIAL_MESSAGES_PACED = 12;
export const MAX_DESCRIPTION_BYTES = 1024;

/** Transfers wait for the next tick once this much has been written in one. */
export const MAX_TICK_BYTES = 1 << 20;
/** A peer is not read once this much, transfers apart, has been added to its congested transport. */
export const MAX_UNREAD_REPLY_BYTES = 1 << 20;

/** From the start of a connection to the peer's open. */
export const HANDSHAKE_TIMEOUT_MS = 10_000;
/** From our last frame to the end of the transport. */
export const CLOSE_TIMEOUT_MS = 2000;
export const MIN_PEER_IDLE_TIMEOUT_MS = 50;
