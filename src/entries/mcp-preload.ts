// Loaded through NODE_OPTIONS into an agent that runs on Node.
import { filterHttpServers, filterStdioServers } from '../mcp/in-agent.ts';
import { ownRole } from '../runtime/marks.ts';

const role = ownRole();
if (role === 'agent' || role === 'launcher') {
  filterStdioServers();
  filterHttpServers();
}
