import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

/** The library of a built checkout. */
export const importBuild = (path) => import(pathToFileURL(resolve(path, 'dist/index.js')).href);

/**
 * A half-done sweep or fan-out of an event takes hundreds of records and a kill between two pages. So this gives
 * the release's scripts pages of one, and calls `stop` in place of the second. Only this knows format 2's scripts.
 */
export function stopAfterFirstPage(path, work, stop) {
  const { Redis } = createRequire(resolve(path, 'package.json'))('ioredis');
  const { defineCommand } = Redis.prototype;
  Redis.prototype.defineCommand = function (name, definition) {
    const isSweep = work === 'sweep' && name === 'tickwright:sweep';
    let { lua } = definition;
    if (isSweep) lua = lua.replaceAll('item.pageSize', '1');
    if (work === 'event') lua = lua.replace('local listenersLeft = 250', 'local listenersLeft = 1');
    defineCommand.call(this, name, { ...definition, lua });
    const send = this[name];
    if (work === 'event' && name === 'tickwright:spread-event') this[name] = stop;
    if (!isSweep) return;
    this[name] = async (...args) => {
      const reply = await send.apply(this, args);
      return String(reply).includes('"isFull":true') ? stop() : reply;
    };
  };
  return () => (Redis.prototype.defineCommand = defineCommand);
}
