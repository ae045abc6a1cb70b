// The last act of a relay that leads a process group. Codex signals a server's group, then waits two seconds for it to
// empty before it reaps the leader, whose zombie keeps it from emptying. So the leader moves to its parent's group.
// The group's other members are then orphans, which the supervisor reaps.
import { NR, syscall } from '../linux/system.ts';

syscall(NR.setpgid, 0, syscall(NR.getpgid, process.ppid));
