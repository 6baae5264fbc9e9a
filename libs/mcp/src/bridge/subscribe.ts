import type { Session } from '../sources/session.ts';

export type Unsubscribe = () => Promise<unknown>;

interface Subscribed {
  unsubscribe: Unsubscribe;
  refused: string[];
}

/** Asks for the updates of these resources, and for the list changes that a server does not send unasked. */
export async function subscribe(session: Session, uris: string[]): Promise<Subscribed> {
  return session.needsListening ? listen(session, uris) : subscribeToEach(session, uris);
}

async function listen(session: Session, uris: string[]): Promise<Subscribed> {
  // The connection itself asks for changes of the tool list; asking again would bring each one twice.
  const filter = { promptsListChanged: true, resourcesListChanged: true, resourceSubscriptions: uris };
  const subscription = await session.listen(filter);
  const honoured = subscription.honoredFilter.resourceSubscriptions ?? [];
  return { unsubscribe: () => subscription.close(), refused: uris.filter((uri) => !honoured.includes(uri)) };
}

async function subscribeToEach({ client }: Session, uris: string[]): Promise<Subscribed> {
  const answers = await Promise.allSettled(uris.map((uri) => client.subscribeResource({ uri })));
  return {
    unsubscribe: () => Promise.allSettled(uris.map((uri) => client.unsubscribeResource({ uri }))),
    refused: uris.filter((_, index) => answers[index]?.status === 'rejected'),
  };
}
