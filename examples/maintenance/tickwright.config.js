import { z } from 'zod';

/** Stands in for the host's own store of each workspace's memory. */
const notes = new Map([
  ['acme', ['Deploys are on Tuesdays', 'Prefers short answers', 'Deploys are on Tuesdays']],
  ['globex', ['Reports go out in Korean']],
]);

const consolidate = {
  description: "Merges the repeated notes in a workspace's memory",
  input: z.object({ workspaceId: z.string() }),
  idempotent: true,
  run: ({ workspaceId }) => {
    const before = notes.get(workspaceId) ?? [];
    const after = [...new Set(before)];
    notes.set(workspaceId, after);
    return { kept: after.length, merged: before.length - after.length };
  },
};

export default {
  runtimes: [{ id: 'agent:memory', tools: { 'memory.consolidate': consolidate } }],
};
