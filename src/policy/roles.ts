import type { Role } from './types.ts';

/** The roles that may use what the agent's profile opens. */
export const AGENT_SIDE: Role[] = ['launcher', 'agent', 'helper'];

export function isAgentSide(role: Role): boolean {
  return AGENT_SIDE.includes(role);
}
