import { once } from "node:events";
import type { Socket } from "node:net";
import type { HttpBindings } from "@hono/node-server";
import type { MiddlewareHandler } from "hono";

const MAX_QUEUED_RESPONSES = 256;

/** The listeners of each socket's unfinished responses. One set, since an emitter warns at 11 listeners. */
const closeListeners = new WeakMap<Socket, Set<() => void>>();

/**
 * Calls `listener` once, when the response is sent or its connection closes. A pipelined response that is queued
 * behind another has no socket yet and never emits `close`, so the request's socket is observed too.
 */
export function onResponseClose(
  { incoming: { socket }, outgoing }: HttpBindings,
  listener: () => void,
): void {
  if (outgoing.closed || socket.destroyed) {
    listener();
    return;
  }
  const listeners = getCloseListeners(socket);
  const callOnce = (): void => {
    if (listeners.delete(callOnce)) listener();
  };
  listeners.add(callOnce);
  outgoing.once("close", callOnce);
}

/** Closes the connection if the client sends none of its body, or reads none of the response, for `timeoutMs`. */
export function closeWhenClientIdle({ incoming, outgoing }: HttpBindings, timeoutMs: number): void {
  const { socket } = incoming;
  outgoing.setTimeout(timeoutMs, () => {
    if (!incoming.complete || socket.writableLength > 0) socket.destroy();
  });
}

/**
 * Withholds a pipelined response until those before it are sent. Node would buffer it, stop reading the socket once the
 * buffer is full, and so not see the connection close. A limit on the queue replaces that backpressure.
 */
export function queuePipelinedResponses(): MiddlewareHandler<{ Bindings: HttpBindings }> {
  const queueLengths = new WeakMap<Socket, number>();
  return async ({ env: { incoming, outgoing } }, next) => {
    if (outgoing.socket) return next();
    const { socket } = incoming;
    const addToQueueLength = (change: number): number => {
      const length = (queueLengths.get(socket) ?? 0) + change;
      queueLengths.set(socket, length);
      return length;
    };
    if (addToQueueLength(1) > MAX_QUEUED_RESPONSES) socket.destroy();
    await Promise.all([once(outgoing, "socket"), next()]);
    addToQueueLength(-1);
  };
}

function getCloseListeners(socket: Socket): Set<() => void> {
  const existing = closeListeners.get(socket);
  if (existing) return existing;
  const listeners = new Set<() => void>();
  closeListeners.set(socket, listeners);
  socket.once("close", () => {
    for (const listener of listeners) listener();
  });
  return listeners;
}
