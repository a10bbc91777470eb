/** `badNews` is an answer that came, and is not the one hoped for. */
export const Exit = { done: 0, mistake: 1, unreachable: 2, refused: 3, badNews: 4, incomplete: 5 } as const;

export const MESSAGING_EXIT_HELP = `
Exit codes:
  0  done
  1  a mistake in the command, or a file that cannot be read or written
  2  no Edge answered in time
  3  the login, a message or the subscription was refused
  4  a recipient could not be reached (send --wait)
  5  it stopped before all was sent, or before all replies or --count messages had come`;

export const OPERATOR_EXIT_HELP = `
Exit codes:
  0  done
  1  a mistake in the command, or a file that cannot be read
  2  the node does not answer, or is not active
  3  the login was refused
  4  nothing was found, a message would not get through, or a critical alert stands`;
