import { setTimeout as sleep } from 'node:timers/promises';
import { defineConfig } from 'tickwright';
import { mockPlainModel, mockSdkModel } from './mock-models.ts';
import { plainAgent } from './plain-agent.ts';
import { sdkAgent } from './sdk-agent.ts';
import { shopTools, takeTicket } from './shop.ts';

const delay = (): Promise<void> => sleep(700);

export default defineConfig({
  runtimes: [
    {
      id: 'agent:support',
      tools: {
        ...shopTools,
        take_ticket: takeTicket,
        // Any model of the AI SDK goes here.
        agent: sdkAgent(mockSdkModel(delay)),
        plain_agent: plainAgent(mockPlainModel(delay)),
      },
    },
  ],
});
